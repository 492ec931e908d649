"""Times each stage of a bundle's two pipelines on this CPU, using its test vectors as input."""

import time
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from skerry.edge.audio_windows import AudioWindows
from skerry.edge.bundle import Bundle
from skerry.edge.engines import Engine, make_forest, make_lstm
from skerry.edge.lofar import LofarSettings, describe, spectrum
from skerry.firmware_bridge import FrameDecoder, decode_audio, decode_pulses, encode_pulses
from skerry.firmware_bridge.playback import FRAME_PULSES, audio_frames
from skerry.kernels import PulseFeatures
from skerry.kernels.decimator import MAX_FACTOR


class Timing(Struct, frozen=True):
    p50_ms: float
    p99_ms: float
    worst_ms: float
    count: int

    @classmethod
    def of(cls, seconds: Sequence[float]) -> Self:
        p50, p99, worst = (round(1000 * float(x), 4) for x in np.percentile(seconds, [50, 99, 100]))
        return cls(p50, p99, worst, len(seconds))


def sensor_rate(lofar: LofarSettings, near_hz: int = 48000) -> int:
    """A likely hydrophone rate that the decimator takes to the model's."""
    return lofar.rate_hz * min(max(near_hz // lofar.rate_hz, 1), MAX_FACTOR)


def time_stages(bundle: Bundle, engine: Engine, repeats: int) -> dict[str, Timing]:
    """Pulse stages take one full frame, and audio stages one window."""
    return {name: _time(stage, repeats) for name, stage in _stages(bundle, engine).items()}


def _time(stage: Callable[[], object], repeats: int) -> Timing:
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        stage()
        seconds.append(time.perf_counter() - start)
    return Timing.of(seconds[1:])


def _stages(bundle: Bundle, engine: Engine) -> dict[str, Callable[[], object]]:
    pulses = np.resize(bundle.pulses.arrays["test.pulses"], FRAME_PULSES)
    pulse_frame = encode_pulses(pulses, 0)
    features, lstm = PulseFeatures(), make_lstm(bundle.pulses, engine)
    inputs = features.process(pulses)
    lap_ns = np.ptp(pulses["toa_ns"]) + 1000

    def next_features() -> object:
        pulses["toa_ns"] += lap_ns
        return features.process(pulses)

    lofar = bundle.sonar.card.lofar
    rate = sensor_rate(lofar)
    window = np.asarray(bundle.sonar.arrays["test.audio"] / 128, np.float32)
    audio = np.repeat(window, rate // lofar.rate_hz)
    audio_bytes = b"".join(frame.data for frame in audio_frames([audio], rate))
    windows, forest = AudioWindows(lofar, rate), make_forest(bundle.sonar, engine)
    line = spectrum(window, lofar)
    row = describe(line, lofar)[None]
    return {
        "pulses: decode": lambda: [decode_pulses(frame) for frame in FrameDecoder().feed(pulse_frame)],
        "pulses: features": next_features,
        "pulses: LSTM": lambda: lstm.process(*inputs),
        "audio: decode": lambda: [decode_audio(frame) for frame in FrameDecoder().feed(audio_bytes)],
        "audio: decimate": lambda: windows.process(audio),
        "audio: LOFAR": lambda: spectrum(window, lofar),
        "audio: TPSW": lambda: describe(line, lofar),
        "audio: forest": lambda: forest.predict(row),
    }
