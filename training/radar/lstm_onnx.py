"""Writes the quantised network as ONNX, with standard operators only."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, checker, helper, numpy_helper

from skerry.kernels.arrays import Array

STATES = ("lstm1.hidden", "lstm1.cell", "lstm2.hidden", "lstm2.cell")


def to_onnx(arrays: Mapping[str, Array]) -> bytes:
    """The int8 weights go through DequantizeLinear, and activations stay float.

    Unlike dynamic quantisation, that gives the same results however a stream is cut, and on every CPU.
    """
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []
    units = len(arrays["output_norm.gain"])

    def constant(name: str, values: Array | None = None) -> str:
        constants.append(numpy_helper.from_array(arrays[name] if values is None else values, name))
        return name

    def node(operator: str, *inputs: str, outputs: tuple[str, ...] = (), **attributes: Any) -> str:
        outputs = outputs or (f"{operator}_{len(nodes)}",)
        nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs[0]

    def weights(name: str, values: Array) -> str:
        return node("DequantizeLinear", constant(f"{name}.weights", values), constant(f"{name}.scale"), axis=1)

    def norm(x: str, name: str) -> str:
        return node("LayerNormalization", x, constant(f"{name}.gain"), constant(f"{name}.bias"))

    def lstm(x: str, name: str) -> str:
        matrices = [weights(f"{name}.{m}", arrays[f"{name}.{m}.weights"][None]) for m in ("input", "recurrent")]
        bias = constant(f"{name}.bias", np.pad(arrays[f"{name}.input.bias"], (0, 4 * units))[None])
        state = (f"{name}.hidden", f"{name}.cell")
        outputs = (name, *(f"{part}.next" for part in state))
        return node("Squeeze", node("LSTM", x, *matrices, bias, "", *state, outputs=outputs, hidden_size=units), one)

    def dense(x: str, name: str) -> str:
        return node("Add", node("MatMul", x, weights(name, arrays[f"{name}.weights"].T)), constant(f"{name}.bias"))

    one = constant("axis_1", np.array([1], np.int64))
    standard = node("Div", node("Sub", "features", constant("feature_mean")), constant("feature_spread"))
    lower = lstm(norm(standard, "input_norm"), "lstm1")
    x = node("Add", norm(lstm(lower, "lstm2"), "output_norm"), lower)
    for name in ("head1", "head2"):
        x = node("Relu", dense(x, name))
    node("Sigmoid", dense(x, "head3"), outputs=("p_direct",))

    def tensor(name: str, *shape: int | str) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    graph = helper.make_graph(
        nodes,
        "residual_lstm",
        [tensor("features", "pulses", "runs", len(arrays["feature_mean"]))]
        + [tensor(name, 1, "runs", units) for name in STATES],
        [tensor("p_direct", "pulses", "runs", 1)] + [tensor(f"{name}.next", 1, "runs", units) for name in STATES],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
