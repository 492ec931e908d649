"""Times a bundle's two pipelines on this CPU, using its test vectors as input, and judges them.

A pipeline with a budget that the user set must meet it, by the clock. The others must keep up with the inputs, by
their own CPU time, which other programs on the machine do not add to.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from skerry.edge.box.messages import Timing
from skerry.edge.bundle.contents import Budget, Bundle
from skerry.edge.engines import Engine
from skerry.edge.radar.classifier import PulseClassifier
from skerry.edge.service.audio_channel import AudioChannel
from skerry.edge.service.pulse_channel import PulseChannel
from skerry.edge.sonar.lofar import Lofar, LofarSettings
from skerry.edge.sonar.model import make_classifier
from skerry.edge.sonar.windows import AudioWindows
from skerry.firmware_bridge import Frame, FrameDecoder, decode_audio, decode_pulses, encode_pulses
from skerry.firmware_bridge.sources.framed import FramedAudio, FramedPulses
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.firmware_bridge.transport.port import DEFAULT_BAUD
from skerry.firmware_bridge.wire.playback import FRAME_PULSES, audio_frames
from skerry.kernels.arrays import NO_EMITTER, Floats, Pulses
from skerry.kernels.radar.emitters import EmitterTracks
from skerry.kernels.sonar.decimator import MAX_FACTOR

PULSE_FRAME, AUDIO_WINDOW = "pulse frame", "audio window"
MAX_LOAD = 0.8  # Of a core. The rest is for positions, the store, and catching up after a burst.
PULSE_BITS = 60  # On a serial line: the 6 bytes of a usual packed pulse, each with its start and stop bits.
BUSY_PULSES_PER_S = 20_000  # A crowded harbour. A faster line is not taken to be full until it is seen to be.
ENOUGH_CPU_S = 5  # Timing stops here, so that a model which is far too slow is soon told so.
REMEDIES = {
    PULSE_FRAME: ("a smaller pulse model (fewer --units, and not the paper's preset)", "--pulse-budget-ms"),
    AUDIO_WINDOW: ("a smaller sonar model", "--audio-budget-ms"),
}

Stage: TypeAlias = tuple[Callable[[Any], object], Iterator[Any]]  # The work, and its inputs.


class Demand(Struct, frozen=True):
    """What a box's inputs ask of the models."""

    pulses_per_s: float
    audio: bool = True

    @classmethod
    def of_line(cls, baud: int = DEFAULT_BAUD, seen_per_s: float = 0, audio: bool = True) -> "Demand":
        return cls(max(min(baud / PULSE_BITS, BUSY_PULSES_PER_S), seen_per_s), audio)

    def load(self, name: str, cpu_s: float, window_s: float) -> float:
        """The share of a core that is needed, if one pulse frame or audio window takes `cpu_s`."""
        return round(cpu_s * (self.pulses_per_s / FRAME_PULSES if name == PULSE_FRAME else self.audio / window_s), 5)


class PulseMeter:
    """The most pulses a second that any minute has brought."""

    SPAN_S = 60

    def __init__(self, now_s: float) -> None:
        self._peak_per_s = 0.0
        self._mark = now_s, 0

    def read(self, now_s: float, total: int) -> float:
        """To be called every so often, with the count of all pulses so far."""
        since_s, before = self._mark
        self._peak_per_s = max(self._peak_per_s, (total - before) / max(now_s - since_s, self.SPAN_S))
        if now_s - since_s >= self.SPAN_S:
            self._mark = now_s, total
        return self._peak_per_s


def timing_of(seconds: Sequence[float]) -> Timing:
    p50, p99, worst = (round(1000 * float(x), 4) for x in np.percentile(seconds, [50, 99, 100]))
    return Timing(p50, p99, worst, len(seconds))


def limits_ms(budget: Budget, is_paper_preset: bool) -> dict[str, float]:
    """The limits on the p99 that a user has set."""
    limits = zip((PULSE_FRAME, AUDIO_WINDOW), budget.strict_ms(is_paper_preset), strict=True)
    return {name: limit for name, limit in limits if limit}


def limits_of(bundle: Bundle, budget: Budget | None = None) -> dict[str, float]:
    return limits_ms(budget or bundle.budget, bool(bundle.pulses.card.window))


def missed_budgets(timings: Mapping[str, Timing], limits: Mapping[str, float]) -> list[str]:
    """Each miss, with what to do about it."""
    missed = [
        f"p99 for one {name} is {timings[name].p99_ms:.3f} ms, over its budget of {limit:g} ms; "
        f"train {REMEDIES[name][0]}, or give a larger {REMEDIES[name][1]}"
        for name, limit in limits.items()
        if timings[name].p99_ms > limit
    ]
    loads = {name: timing.load or 0 for name, timing in timings.items() if name not in limits}
    if (total := sum(loads.values())) > MAX_LOAD:
        name = max(loads, key=loads.__getitem__)
        missed.append(
            f"the models cannot keep up with the inputs: they need {total:.0%} of a core, and may have {MAX_LOAD:.0%}; "
            f"train {REMEDIES[name][0]}, or give {REMEDIES[name][1]} {math.ceil(2 * timings[name].p99_ms)} "
            "to run it all the same, and lose input when it falls behind"
        )
    return missed


def sensor_rate(lofar: LofarSettings, near_hz: int = 48000) -> int:
    """A likely hydrophone rate that the decimator takes to the model's."""
    return lofar.rate_hz * min(max(near_hz // lofar.rate_hz, 1), MAX_FACTOR)


def time_channels(bundle: Bundle, engine: Engine, repeats: int, demand: Demand) -> dict[str, Timing]:
    """From a frame's last byte to its report, without a port. Every fifth repeat times an audio window."""
    rate, pulses = sensor_rate(bundle.sonar.card.lofar), _pulse_frames(bundle)
    radar = PulseChannel(FramedPulses(LinkHealth("pulses")), bundle, engine)
    hydrophone = AudioChannel(FramedAudio(LinkHealth("audio")), bundle, engine)
    frames = (encode_pulses(next(pulses), sequence) for sequence in range(repeats))
    audio = (frame.data for frame in audio_frames([_window(bundle, rate)] * (repeats // 5), rate))
    timings = {}
    for name, (seconds, cpu_s) in {
        PULSE_FRAME: _time_feeding(lambda frame: radar.feed(frame) or True, frames),
        AUDIO_WINDOW: _time_feeding(hydrophone.feed, audio),
    }.items():
        load = demand.load(name, cpu_s / len(seconds), bundle.sonar.card.lofar.window_s)
        timings[name] = replace(timing_of(seconds), load=load)
    return timings


def time_stages(bundle: Bundle, engine: Engine, repeats: int) -> dict[str, Timing]:
    """Pulse stages take one full frame, and audio stages one window."""
    lofar, pulses = bundle.sonar.card.lofar, _pulse_frames(bundle)
    classifier = PulseClassifier(bundle.pulses, engine)
    emitters, features = EmitterTracks(), classifier.features
    numbered = map(emitters.process, pulses)
    rate = sensor_rate(lofar)
    audio, window = _window(bundle, rate), _window(bundle, lofar.rate_hz)
    audio_bytes = b"".join(frame.data for frame in audio_frames([audio], rate))
    spectra = Lofar(lofar)
    line = spectra.line(window)
    stages: dict[str, Stage] = {}
    stages["pulses: decode"] = partial(_decode, decode_pulses), repeat(encode_pulses(next(pulses), 0))
    stages["pulses: emitters"] = emitters.process, pulses
    stages["pulses: features"] = features.process, numbered
    described = ((batch, features.process(batch)) for batch in numbered)
    stages["pulses: LSTM"] = lambda given: classifier.decide(*given), described
    stages["audio: decode"] = partial(_decode, decode_audio), repeat(audio_bytes)
    stages["audio: decimate"] = AudioWindows(lofar, rate).process, repeat(audio)
    stages["audio: LOFAR"] = spectra.line, repeat(window)
    stages["audio: TPSW"] = spectra.describe, repeat(line)
    stages["audio: classifier"] = make_classifier(bundle.sonar, engine).predict, repeat(spectra.describe(line)[None])
    return {
        name: timing_of([_clocked(stage, next(inputs))[0] for _ in range(repeats + 1)][1:])
        for name, (stage, inputs) in stages.items()
    }


def _time_feeding(feed: Callable[[bytes], object], frames: Iterable[bytes]) -> tuple[list[float], float]:
    """How long each frame took that gave a result, and the CPU time of all."""
    seconds, cpu_s = [], 0.0
    for frame in frames:
        started_s = time.process_time()
        taken_s, result = _clocked(feed, frame)
        cpu_s += time.process_time() - started_s
        if result:
            seconds.append(taken_s)
            if cpu_s > ENOUGH_CPU_S:
                break
    return seconds, cpu_s


def _clocked(work: Callable[[Any], object], argument: object) -> tuple[float, object]:
    start = time.perf_counter()
    result = work(argument)
    return time.perf_counter() - start, result


def _decode(decode: Callable[[Frame], object], data: bytes) -> list[object]:
    return [decode(frame) for frame in FrameDecoder().feed(data)]


def _pulse_frames(bundle: Bundle) -> Iterator[Pulses]:
    """The test pulses over and over, each lap later than the last."""
    pulses = np.resize(bundle.pulses.arrays["test.pulses"], FRAME_PULSES)
    pulses["toa_ns"] = np.sort(pulses["toa_ns"] - pulses["toa_ns"].min())
    pulses["emitter"] = NO_EMITTER
    lap_ns = pulses["toa_ns"][-1] + 1000
    while True:
        yield pulses
        pulses["toa_ns"] += lap_ns


def _window(bundle: Bundle, rate: int) -> Floats:
    samples = np.asarray(bundle.sonar.arrays["test.audio"] / 128, np.float32)
    return np.repeat(samples, rate // bundle.sonar.card.lofar.rate_hz)
