"""Runs a bundle's models: on the kernels, or for reference on onnxruntime and treelite."""

import os
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from skerry.edge.bundle import PulseModel, SonarModel
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import Forest, Lstm
from skerry.kernels.arrays import Array, Floats
from skerry.kernels.features import MAX_EMITTERS

Engine: TypeAlias = Literal["kernels", "reference"]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that the base install leaves out."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reports to its makers unless this is set first.
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise SkerryError(
            f"{error.name} is not installed; in Skerry's checkout, run: pip install '.[{extra}]'"
        ) from error


def onnx_session(model: bytes) -> Any:
    """An onnxruntime session on one thread."""
    onnxruntime = import_extra("onnxruntime", "reference")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Expand the int8 weights once. The default swaps in operators that rescale by each call's input.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no narrower base.
        raise SkerryError(f"onnxruntime cannot load the model: {error}") from error


class ReferenceLstm:
    """`Lstm.process`, by onnxruntime."""

    def __init__(self, model: bytes) -> None:
        self._session = onnx_session(model)
        self._blank = [np.zeros((1, 1, state.shape[2]), np.float32) for state in self._session.get_inputs()[1:]]
        self._names = [entry.name for entry in self._session.get_inputs()]
        self._states: dict[int, list[Floats]] = {}

    def process(self, features: Floats, stream: Array, fresh: Array) -> Floats:
        p_direct = np.empty(len(features), np.float32)
        order = np.argsort(stream, kind="stable")
        starts = np.flatnonzero(fresh[order] | np.diff(stream[order], prepend=-1))
        for rows in np.split(order, starts)[1:]:
            state = self._blank if fresh[rows[0]] else self._states[stream[rows[0]]]
            inputs = dict(zip(self._names, [features[rows, None], *state], strict=True))
            found, *self._states[stream[rows[0]]] = self._session.run(None, inputs)
            p_direct[rows] = found.ravel()
        return p_direct


class ReferenceForest:
    """`Forest.predict`, by treelite."""

    def __init__(self, model: bytes) -> None:
        self._treelite = import_extra("treelite", "reference")
        try:
            self._model = self._treelite.Model.deserialize_bytes(model)
        except self._treelite.TreeliteError as error:
            raise SkerryError(f"treelite cannot load the model: {error}") from error

    def predict(self, rows: Floats) -> Floats:
        found: Floats = self._treelite.gtil.predict(self._model, rows, nthread=1)[:, 0]
        return found[:, 0] if found.shape[1] == 1 else found


def make_lstm(model: PulseModel, engine: Engine) -> Lstm | ReferenceLstm:
    return ReferenceLstm(model.source) if _is_reference(engine) else Lstm(model.arrays, MAX_EMITTERS)


def make_forest(model: SonarModel, engine: Engine) -> Forest | ReferenceForest:
    return ReferenceForest(model.source) if _is_reference(engine) else Forest(model.arrays)


def _is_reference(engine: Engine) -> bool:
    if engine not in get_args(Engine):
        raise SkerryError(f"the engine must be 'kernels' or 'reference', not {engine!r}")
    return engine == "reference"
