"""Plays sensors through pseudo-terminals into a real `skerry run`, and times its answers from outside."""

import heapq
import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from skerry.edge.box.messages import Timing
from skerry.edge.bundle import load_bundle
from skerry.edge.engines import Engine
from skerry.edge.latency import AUDIO_WINDOW, PULSE_FRAME, timing_of
from skerry.edge.reports import Pulse, Ready, Report, Ship
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.playback import Timed

PATIENCE_S = 30

R = TypeVar("R", bound=Report)
_REPORTS = msgspec.json.Decoder(Report)


@dataclass
class Heard:
    start_s: float = 0  # From launch until the service was ready.
    memory_mib: float | None = None  # Its peak, where the system tells.
    vector_path: str = ""
    pulses: list[Pulse] = field(default_factory=list)
    ships: list[Ship] = field(default_factory=list)
    timings: dict[str, Timing] = field(default_factory=dict)


def play(
    pulses: Sequence[Timed], audio: Sequence[Timed], sample_rate: int, bundle: str | None, engine: Engine
) -> Heard:
    """Send both streams, interleaved, each frame as soon as the last is answered.

    The sample rate must be a multiple of the model's, so that it is known which frame completes a window.
    """
    window = round(load_bundle(bundle).sonar.card.lofar.window_s * sample_rate)
    heard, samples = Heard(), 0
    seconds: dict[str, list[float]] = {PULSE_FRAME: [], AUDIO_WINDOW: []}
    turns = [[(i / len(frames), name, frame) for i, frame in enumerate(frames)]
             for name, frames in [(PULSE_FRAME, pulses), (AUDIO_WINDOW, audio)]]  # fmt: skip
    launched = time.perf_counter()
    with _service(bundle, engine) as service:
        heard.vector_path = service.expect(Ready, 1)[0][0].vector_path
        heard.start_s = time.perf_counter() - launched
        for _, name, frame in heapq.merge(*turns):
            sent = service.send(name, frame.data)
            if name == PULSE_FRAME:
                found, arrived = service.expect(Pulse, frame.records)
                heard.pulses += found
            elif (samples := samples + frame.records) // window > len(heard.ships):
                ships, arrived = service.expect(Ship, 1)
                heard.ships += ships
            else:
                continue
            seconds[name].append(arrived - sent)
        heard.memory_mib = service.peak_memory_mib()
    heard.timings = {name: timing_of(times) for name, times in seconds.items()}
    return heard


class _Service:
    def __init__(self, process: subprocess.Popen[bytes], ports: dict[str, int]) -> None:
        assert process.stdout and process.stderr
        self._process, self._ports = process, ports
        self._output, self._errors = process.stdout.fileno(), process.stderr
        self._unread = b""

    def send(self, name: str, data: bytes) -> float:
        """Return the moment just before the last byte went."""
        for piece in (data[:-1], data[-1:]):
            moment = time.perf_counter()
            while piece:
                if not select.select([], [self._ports[name]], [], PATIENCE_S)[1]:
                    raise SkerryError(f"the service has read nothing for {PATIENCE_S} s")
                piece = piece[os.write(self._ports[name], piece) :]
        return moment

    def expect(self, kind: type[R], count: int) -> tuple[list[R], float]:
        """The next reports of one kind, and the moment that the last of them arrived."""
        mark = b'{"type":"%s"' % str(kind.__struct_config__.tag).encode()
        while self._unread.count(mark) < count or not self._unread.endswith(b"\n"):
            if not select.select([self._output], [], [], PATIENCE_S)[0]:
                raise SkerryError(f"the service has said nothing for {PATIENCE_S} s")
            if not (data := os.read(self._output, 1 << 16)):
                raise SkerryError(self._errors.read().decode().strip().removeprefix("Error: ") or "the service died")
            self._unread += data
        moment, lines, self._unread = time.perf_counter(), self._unread, b""
        return [report for report in _REPORTS.decode_lines(lines) if isinstance(report, kind)], moment

    def peak_memory_mib(self) -> float | None:
        status = Path(f"/proc/{self._process.pid}/status")
        peak = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
        return round(int(peak[1]) / 1024, 1) if peak else None


@contextmanager
def _service(bundle: str | None, engine: Engine) -> Iterator[_Service]:
    command = [sys.executable, "-P", "-m", "skerry.tools", "run", "--each-pulse", f"--engine={engine}"]
    command += [f"--bundle={bundle}"] if bundle else []
    ports = {}
    with ExitStack() as stack:
        for name, option in [(PULSE_FRAME, "--pulses"), (AUDIO_WINDOW, "--audio")]:
            ports[name], device = os.openpty()
            stack.callback(os.close, ports[name])
            stack.callback(os.close, device)
            os.set_blocking(ports[name], False)
            command += [option, os.ttyname(device)]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        stack.callback(process.kill)
        yield _Service(process, ports)
