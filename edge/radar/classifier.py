"""Runs a pulse model on either engine."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry.edge.engines import Engine, import_extra, is_reference
from skerry.edge.radar.model import PulseModel, Window
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import Lstm, PulseFeatures, PulseWindows
from skerry.kernels.arrays import Array, Floats, Pulses, joined
from skerry.kernels.radar.features import FRAME_FEATURES, MAX_EMITTERS, FrameFeatures, label_pulses

BLOCK = 4096  # Rows of features that fit in the cache together.
DIRECT_FROM = 0.5  # A pulse is labelled direct from this p_direct up: whichever path is the likelier.

# What the network is asked: features, the stream that each row continues, whether it starts that afresh, and which
# pulses the rows are for. The other pulses are surely direct.
Rows: TypeAlias = tuple[Floats, Array, Array, Array]


class EveryPulse:
    """Makes rows for a model that doubts every pulse. With a window, each gets several, and the last decides."""

    def __init__(self, window: Window | None) -> None:
        self._kernel = PulseWindows(window.length, window.toa_span_ns) if window else PulseFeatures()

    def process(self, pulses: Pulses) -> Rows:
        found, every = self._kernel.process(pulses), np.arange(len(pulses))
        if isinstance(found, tuple):
            return *found, every
        fresh = np.zeros(found.shape[:2], np.uint8)
        fresh[:, 0] = 1
        return found.reshape(-1, found.shape[2]), np.zeros(fresh.size, np.int32), fresh.ravel(), every

    def reset(self) -> None:
        self._kernel.reset()


def make_features(names: tuple[str, ...], window: Window | None = None) -> FrameFeatures | EveryPulse:
    """What makes the features that a model's card names."""
    return FrameFeatures() if names == FRAME_FEATURES else EveryPulse(window)


class PulseClassifier:
    """Gives SORTED records. Pulses come checked and in time order, with their emitters' numbers."""

    def __init__(self, model: PulseModel, engine: Engine = "kernels") -> None:
        self.features = make_features(model.card.features, model.card.window)
        self._lstm = make_lstm(model, engine)
        length = model.card.window.length if model.card.window else 1
        self._block, self._deciding = BLOCK // length, slice(length - 1, None, length)

    def process(self, pulses: Pulses) -> NDArray[np.void]:
        block = self._block
        if len(pulses) > block:
            return joined(self.process(pulses[at : at + block]) for at in range(0, len(pulses), block))
        return self.decide(pulses, self.features.process(pulses))

    def decide(self, pulses: Pulses, rows: Rows) -> NDArray[np.void]:
        features, stream, fresh, doubtful = rows
        p_direct = self._lstm.process(features, stream, fresh)[self._deciding]
        return label_pulses(pulses, doubtful, p_direct, DIRECT_FROM)

    def reset(self) -> None:
        self.features.reset()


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


def make_lstm(model: PulseModel, engine: Engine) -> Lstm | ReferenceLstm:
    streams = 1 if model.card.window else MAX_EMITTERS
    return ReferenceLstm(model.source) if is_reference(engine) else Lstm(model.arrays, streams)
