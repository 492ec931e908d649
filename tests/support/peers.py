"""Other libraries in their fastest forms, for the benchmarks to race against."""

import hashlib
from importlib.util import find_spec

import numpy as np
from onnx import TensorProto, helper
from scipy import ndimage

from skerry.edge.radar.classifier import onnx_session
from skerry.training.sonar.trees import forest_arrays


def running_sums_tpsw(bins, half_width, gap, threshold):
    def sums(x):
        outer, inner = (
            size * ndimage.uniform_filter1d(x, size, mode="constant") for size in (2 * half_width + 1, 2 * gap - 1)
        )
        return outer - inner

    reciprocals = (1 / sums(np.ones(bins))).astype(np.float32)

    def whiten(x):
        mean = sums(x) * reciprocals
        return x / (sums(np.where(x > threshold * mean, mean, x)) * reciprocals)

    return whiten


def kept_file(cache, recipe, suffix):
    """Growing the trees and compiling tl2cgen's C take minutes, so both stay in pytest's cache."""
    return cache.mkdir("forests") / (hashlib.sha256(repr(recipe).encode()).hexdigest()[:16] + suffix)


def forest_peers(cache, model):
    peers = {"onnxruntime": onnxruntime_predictor(model)}
    return peers | ({"tl2cgen": tl2cgen_predictor(cache, model)} if find_spec("tl2cgen") else {})


def tl2cgen_predictor(cache, model):
    import tl2cgen

    library = kept_file(cache, (model.dump_as_json(pretty_print=False), tl2cgen.__version__), ".so")
    if not library.exists():
        tl2cgen.export_lib(model, "gcc", library, params={"parallel_comp": 64})
    compiled = tl2cgen.Predictor(library, nthread=1)
    return lambda rows: compiled.predict(tl2cgen.DMatrix(rows))


def onnxruntime_predictor(model):
    arrays = forest_arrays(model)
    node = np.arange(len(arrays["child"]))
    tree = np.searchsorted(arrays["root"], node, side="right") - 1
    first, leaf = arrays["root"][tree], arrays["child"] == node
    attributes = {
        "nodes_treeids": tree,
        "nodes_nodeids": node - first,
        "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LT"),
        "nodes_featureids": arrays["feature"],
        "nodes_values": arrays["value"],
        "nodes_truenodeids": np.where(leaf, 0, arrays["child"] - first),
        "nodes_falsenodeids": np.where(leaf, 0, arrays["child"] - first + 1),
        "nodes_missing_value_tracks_true": (arrays["missing_left"] & ~leaf).astype(int),
        "target_treeids": tree[leaf],
        "target_nodeids": (node - first)[leaf],
        "target_ids": arrays["output"][tree[leaf]],
        "target_weights": arrays["value"][leaf],
        "base_values": arrays["base"],
    }
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["rows"],
        ["probabilities"],
        domain="ai.onnx.ml",
        n_targets=len(arrays["base"]),
        post_transform="SOFTMAX",
        **{name: values.tolist() for name, values in attributes.items()},
    )
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ("rows", "probabilities")]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_model(helper.make_graph([ensemble], "forest", *ends), opset_imports=opsets, ir_version=8)
    session = onnx_session(graph.SerializeToString())
    return lambda rows: session.run(["probabilities"], {"rows": rows})[0]
