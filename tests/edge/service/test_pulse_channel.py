import io
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

import samples
from channels import play, spoil
from skerry.edge import PulseSorter, load_bundle
from skerry.edge.reports import Pulse, PulseSummary
from skerry.edge.service.captures import RUN_PULSES, PulseRuns
from skerry.edge.service.clocks import BoxClock, SensorClock
from skerry.edge.service.pulse_channel import PulseChannel
from skerry.firmware_bridge import encode_pulses
from skerry.firmware_bridge.sources.framed import FramedPulses
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.firmware_bridge.wire.playback import pulse_frames
from skerry.kernels.arrays import SORTED
from skerry.training.radar.scenes import Errors

PULSE_FRAMES = [frame.data for frame in pulse_frames(samples.pulses(2000))]


def radar(**options):
    return PulseChannel(FramedPulses(LinkHealth("pulses")), load_bundle(), **options)


def each_pulse(frames):
    lines = []
    link = play(radar(each_pulse=lines.append), frames, LinkHealth)[1]
    return msgspec.json.Decoder(Pulse).decode_lines(b"".join(lines)), link


def test_each_pulse_is_spelt_as_json():
    pulses = samples.two_emitters()
    pulses["toa_ns"] += 2**62
    pulses["doa_deg"] = pulses["doa_deg"].round(2)
    found, expected = each_pulse([samples.pulse_bytes(pulses)])[0], PulseSorter().process(pulses)
    assert [(p.toa_ns, p.emitter, p.doa_deg) for p in found] == pulses[["toa_ns", "emitter", "doa_deg"]].tolist()
    assert [p.direct for p in found] == [int(p.p_direct >= 0.5) for p in found]
    assert np.abs([p.p_direct for p in found] - expected["p_direct"]).mean() < 1e-3


def test_a_corrupt_pulse_frame_costs_only_its_own_pulses():
    frames = [*PULSE_FRAMES[:3], spoil(PULSE_FRAMES[3]), *PULSE_FRAMES[4:]]
    found, link = each_pulse(frames)
    lost = list(pulse_frames(samples.pulses(2000)))[3].records
    assert (len(found), link.corrupt_frames, link.missing_frames) == (2000 - lost, 1, 1)


def test_a_sensor_that_restarts_starts_new_tracks():
    found, link = each_pulse(PULSE_FRAMES * 2)
    found = [msgspec.structs.replace(pulse, utc=None) for pulse in found]
    assert found[:2000] == found[2000:]
    assert (link.restarts, link.missing_frames) == (1, 0)


def test_sequence_numbers_wrap():
    frames = [encode_pulses(samples.pulses(9), sequence) for sequence in (2**32 - 1, 0)]
    assert play(radar(), frames, LinkHealth)[1] == LinkHealth("pulses", frames=2, records=18)


def test_the_summary_averages_bearings_on_the_circle():
    pulses = samples.pulses(errors=Errors(doa_deg=8), bearing_deg=0)
    (summary,), _ = play(radar(), [f.data for f in pulse_frames(pulses)], PulseSummary)
    assert (summary.pulses, summary.direct) == (1500, pytest.approx(375, abs=3))
    assert min(summary.bearing_deg, 360 - summary.bearing_deg) < 2


def test_garbage_suggests_the_baud_rate_until_frames_arrive():
    channel = radar()
    channel.feed(np.random.default_rng(0).bytes(3000))
    assert "baud" in channel.tick()[-1].problem
    assert channel.tick() == []
    channel.feed(PULSE_FRAMES[0])
    assert channel.tick()[-1].problem is None


def test_silence_is_counted_once_and_ends_with_the_next_byte():
    channel = radar()
    channel.feed(PULSE_FRAMES[0])
    links = [report for _ in range(20) for report in channel.tick() if isinstance(report, LinkHealth)]
    assert [(link.silent, link.silences) for link in links] == [(True, 1)]
    channel.feed(PULSE_FRAMES[1])
    assert not channel.tick()[-1].silent


def test_a_capture_holds_the_raw_pulses():
    captures = []
    keeper = SimpleNamespace(offer=lambda kind, uncertainty, make: captures.append(make()))
    play(radar(keeper=keeper), PULSE_FRAMES, Pulse)
    (run,) = (np.load(io.BytesIO(capture.data)) for capture in captures)
    np.testing.assert_array_equal(run["toa_ns"], samples.pulses(2000)["toa_ns"])


def test_the_most_uncertain_run_is_offered_each_second_and_the_next_four_at_a_pause():
    captures, pulses = [], samples.pulses(7 * RUN_PULSES + 10)
    keeper = SimpleNamespace(offer=lambda kind, uncertainty, make: captures.append(make()))
    results = np.zeros(len(pulses), SORTED)
    results["p_direct"] = np.repeat([1, 0.25, 0.5, 0, 0.875, 0.75, 0.375, 0.5], RUN_PULSES)[: len(pulses)]
    runs = PulseRuns(keeper, "b", SensorClock(BoxClock()))
    for block in (slice(100), slice(100, None)):
        runs.add(pulses[block], results[block])
        runs.offer_one()
    runs.pause()
    assert [capture.uncertainty for capture in captures] == [1, 0.5, 0.25, 0.5, 0.75]
    kept_ns = [np.load(io.BytesIO(capture.data))["toa_ns"] for capture in captures]
    np.testing.assert_array_equal(kept_ns, pulses["toa_ns"][:-10].reshape(7, -1)[[2, 1, 4, 5, 6]])
