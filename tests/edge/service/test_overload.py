import threading
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

import samples
from skerry.edge import load_bundle
from skerry.edge.reports import Ship
from skerry.edge.service import input_loop, outputs, threads
from skerry.edge.service.audio_channel import AudioChannel
from skerry.edge.service.pulse_channel import PulseChannel
from skerry.firmware_bridge.sources.framed import FramedAudio, FramedPulses
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.firmware_bridge.wire.playback import audio_frames, pulse_frames


def test_a_slow_box_drops_input_and_calls_it_overload_not_line_loss(monkeypatch):
    frames = [frame.data for frame in pulse_frames(samples.pulses(40_000))]
    data, clock = b"".join(frames), SimpleNamespace(now=0.0, read=0)

    def gather(wait_s, *_):
        """The line brings 50 kB a second until the last frames, which come at leisure."""
        clock.now += min(wait_s, 0.2)
        start, clock.read = clock.read, min(int(50_000 * clock.now), clock.read + 4000)
        return data[start : clock.read], 0

    def slow_box(reports):
        clock.now += 0.7 * (clock.now < 9)

    monkeypatch.setattr(input_loop, "time", SimpleNamespace(monotonic=lambda: clock.now))
    channel = PulseChannel(FramedPulses(LinkHealth("pulses")), load_bundle())
    line = SimpleNamespace(gather=gather, connected=True, problem=None)
    input_loop.InputLoop(line, channel, slow_box).run(lambda: clock.read > len(data))
    link = channel.link
    assert link.overloads > 0
    assert (link.frames + link.dropped_frames, link.missing_frames, link.corrupt_frames) == (len(frames), 0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_audio_gathers_between_windows_and_no_result_waits(seed, monkeypatch):
    """The sound changes its size on the line, a frame is lost, the sensor restarts, and frames come late in bursts."""
    rng, clock = np.random.default_rng(seed), SimpleNamespace(now=0.0, feeds=0)
    sound = [np.rint(samples.ship(3, 1, 8000) * 32768 / rng.choice([1, 300])) / 32768 for _ in range(5)]
    frames = [frame.data for frame in audio_frames(sound, 8000, packed=True)] * 2
    del frames[rng.integers(30, 70)]
    delays_s = 0.01 * rng.random(len(frames)) + 0.7 * (rng.random(len(frames)) < 0.01)
    arrivals = list(zip(np.maximum.accumulate(0.05 * np.arange(len(frames)) + delays_s).tolist(), frames, strict=True))
    waiting, said_at = deque(arrivals), []

    def gather(wait_s, patience, _):
        data, until = b"", clock.now + wait_s
        while waiting and waiting[0][0] <= min(until, clock.now + patience.quiet_s if data else until):
            clock.now, data = max(clock.now, waiting[0][0]), data + waiting.popleft()[1]
            until = clock.now if len(data) >= patience.enough_bytes else min(until, clock.now + patience.hold_s)
        clock.now, clock.feeds = min(until, clock.now + patience.quiet_s) if data else until, clock.feeds + bool(data)
        return data, 0

    def hydrophone():
        return AudioChannel(FramedAudio(LinkHealth("audio")), load_bundle())

    def emit(reports):
        said_at.extend(clock.now for report in reports if isinstance(report, Ship))

    monkeypatch.setattr(input_loop, "time", SimpleNamespace(monotonic=lambda: clock.now))
    line, prompt = SimpleNamespace(gather=gather, connected=True, problem=None), hydrophone()
    input_loop.AudioLoop(line, hydrophone(), emit).run(lambda: not waiting)
    assert said_at == [at for at, data in arrivals for report in prompt.feed(data) if isinstance(report, Ship)]
    assert clock.feeds < 0.6 * len(frames)


def test_a_stuck_reader_costs_single_pulses_first_and_replies_go_ahead():
    written, gate = [], threading.Event()
    out = outputs.QueuedWriter(lambda data: gate.wait() and not written.append(data))
    for _ in range(5000):
        out.put(b"p" * 1023 + b"\n", bulk=True)
    out.put(b"ship\n")
    out.reply(b"reply")
    threading.Thread(target=out.run, daemon=True).start()
    gate.set()
    out.drain(60)
    assert (written[0], written[-1]) == (b"reply\n", b"ship\n")
    assert out.dropped_lines == 5000 - outputs.MAX_BULK // 1024 == 5002 - len(written)


def test_the_watchdog_is_fed_only_while_every_loop_advances(monkeypatch):
    said, clock = [], SimpleNamespace(now=0.0)
    stops = SimpleNamespace(get=lambda timeout: setattr(clock, "now", clock.now + timeout), put=id)
    monkeypatch.setattr(threads, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(threads, "SimpleQueue", lambda: stops)
    monkeypatch.setattr(threads, "notify", lambda message: said.append((message, clock.now)))
    supervisor = threads.Supervisor()
    supervisor.supervise(lambda: [clock.now, min(clock.now, 10)])
    assert 9 < max(moment for message, moment in said if message == "WATCHDOG=1") < 10.1 + threads.LIVELY_S
    assert "stalled" in str(supervisor._error)
