"""Turns a treelite model into the arrays that the forest kernel walks."""

from typing import Any

import numpy as np

from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import Forest
from skerry.kernels.arrays import Array

# treelite's codes.
NUMERICAL_TEST = 1
LESS_THAN = 2


def compile_forest(model: Any) -> Forest:
    """The forest kernel for a treelite model of an XGBoost classifier. What it cannot run exactly is refused."""
    return Forest(forest_arrays(model))


def forest_arrays(model: Any) -> dict[str, Array]:
    if not hasattr(model, "get_header_accessor"):
        raise SkerryError("a treelite model is needed; convert a booster with treelite.frontend.from_xgboost")
    header = model.get_header_accessor().get_field
    _check_header(header)
    roots, trees, nodes = [], [], 0
    for index in range(model.num_tree):
        trees.append(_tree(model.get_tree_accessor(index).get_field, nodes))
        roots.append(nodes)
        nodes += len(trees[-1]["child"])
    kinds = {"child": np.int32, "feature": np.int32, "value": np.float32, "missing_left": np.bool_}
    return {
        **{name: np.concatenate([np.zeros(0), *(tree[name] for tree in trees)]).astype(kinds[name]) for name in kinds},
        "root": np.array(roots, np.int32),
        "output": np.array(header("class_id"), np.int32),
        "base": np.array(header("base_scores"), np.float32),
        "feature_count": np.array([model.num_feature], np.int32),
    }


def _check_header(header: Any) -> None:
    output, classes = header("postprocessor"), int(header("num_class")[0])
    faults = {
        "several targets": header("num_target")[0] != 1,
        "a vector in each leaf": np.prod(header("leaf_vector_shape")) != 1,
        "averaged trees": header("average_tree_output")[0],
        f"the output function {output!r}": output != ("softmax" if classes > 1 else "sigmoid"),
        "a scaled sigmoid": header("sigmoid_alpha")[0] != 1,
    }
    for fault, found in faults.items():
        if found:
            raise SkerryError(f"the forest kernel cannot run a model with {fault}")


def _tree(field: Any, first: int) -> dict[str, Array]:
    """One tree, numbered from `first` and level by level, so that a right child follows its left."""
    left, right = field("cleft"), field("cright")
    branches = left >= 0
    if (field("node_type")[branches] != NUMERICAL_TEST).any():
        raise SkerryError("the forest kernel cannot run a model with categorical splits")
    if (field("cmp")[branches] != LESS_THAN).any() or field("threshold").dtype != np.float32:
        raise SkerryError("the forest kernel cannot run a model whose tests are not XGBoost's float32 x < threshold")
    order = [0]
    for node in order:
        if branches[node]:
            order += [left[node], right[node]]
    is_branch = branches[order]
    return {
        "child": first + np.where(is_branch, 2 * np.cumsum(is_branch) - 1, np.arange(len(order))),
        "feature": np.where(is_branch, field("split_index")[order], 0),
        "value": np.where(is_branch, field("threshold")[order], field("leaf_value")[order]),
        "missing_left": field("default_left")[order],
    }
