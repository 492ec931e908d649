import io
from types import SimpleNamespace

import numpy as np
import pytest

import samples
from skerry.edge import load_bundle
from skerry.edge.audio_channel import AudioChannel
from skerry.edge.pulse_channel import PulseChannel
from skerry.edge.reports import Pulse, PulseSummary, Ship
from skerry.firmware_bridge import AudioBlock, encode_audio, encode_pulses
from skerry.firmware_bridge.link import Link
from skerry.firmware_bridge.playback import audio_frames, pulse_frames
from skerry.firmware_bridge.sources import FramedAudio, FramedPulses
from skerry.training.scenes import Errors

PULSE_FRAMES = [frame.data for frame in pulse_frames(samples.pulses(2000))]


def radar(**options):
    return PulseChannel(FramedPulses(Link("pulses")), load_bundle(), **options)


def hydrophone(**options):
    return AudioChannel(FramedAudio(Link("audio")), load_bundle(), **options)


def audio(index, seconds, rate=16000):
    return [frame.data for frame in audio_frames([samples.ship(index, seconds, rate)], rate)]


def play(channel, frames, kind):
    reports = [report for data in frames for report in channel.feed(data)] + channel.finish()
    return [report for report in reports if isinstance(report, kind)], channel.link


def spoil(data):
    return data[:50] + bytes([data[50] % 255 + 1]) + data[51:]


def test_a_corrupt_pulse_frame_costs_only_its_own_pulses():
    frames = [*PULSE_FRAMES[:3], spoil(PULSE_FRAMES[3]), *PULSE_FRAMES[4:]]
    found, link = play(radar(each_pulse=True), frames, Pulse)
    lost = list(pulse_frames(samples.pulses(2000)))[3].records
    assert (len(found), link.corrupt_frames, link.missing_frames) == (2000 - lost, 1, 1)


def test_a_sensor_that_restarts_starts_new_tracks():
    found, link = play(radar(each_pulse=True), PULSE_FRAMES * 2, Pulse)
    assert found[:2000] == found[2000:]
    assert (link.restarts, link.missing_frames) == (1, 0)


def test_sequence_numbers_wrap():
    frames = [encode_pulses(samples.pulses(9), sequence) for sequence in (2**32 - 1, 0)]
    assert play(radar(), frames, Link)[1] == Link("pulses", frames=2, records=18)


def test_the_summary_averages_bearings_on_the_circle():
    pulses = samples.pulses(errors=Errors(doa_deg=8), bearing_deg=0)
    (summary,), _ = play(radar(), [f.data for f in pulse_frames(pulses)], PulseSummary)
    assert (summary.pulses, summary.direct) == (1500, pytest.approx(375, abs=3))
    assert min(summary.bearing_deg, 360 - summary.bearing_deg) < 2


@pytest.mark.parametrize("rate", [16000, 44100])
def test_no_window_spans_a_gap(rate):
    frames = audio(3, 4, rate)
    frames[29] = spoil(frames[29])
    ships, link = play(hydrophone(), frames, Ship)
    assert [(ship.start_s, ship.label) for ship in ships] == [(s, "sim-ferry") for s in (0, 1.5, 2.5)]
    assert link.corrupt_frames == 1


def test_samples_that_the_sensor_itself_dropped_are_a_gap():
    blocks = np.split(samples.ship(3, 2), 40)
    firsts = [800 * i + 400 * (i >= 10) for i in range(40)]
    frames = [encode_audio(AudioBlock(blocks[i], 16000, firsts[i]), i) for i in range(40)]
    assert [ship.start_s for ship in play(hydrophone(), frames, Ship)[0]] == [0.525]


def test_a_frame_with_nan_is_refused_and_named():
    frames, channel = audio(3, 2), hydrophone()
    frames[9] = encode_audio(AudioBlock(np.full(800, np.nan, np.float32), 16000, 7200), 9)
    ships, link = play(channel, frames, Ship)
    assert ([ship.start_s for ship in ships], link.refused_frames) == ([0.5], 1)
    assert "NaN" in link.problem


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
    links = [report for _ in range(20) for report in channel.tick() if isinstance(report, Link)]
    assert [(link.silent, link.silences) for link in links] == [(True, 1)]
    channel.feed(PULSE_FRAMES[1])
    assert not channel.tick()[-1].silent


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("frames_before", [0, 20, 33])
def test_a_new_bundle_takes_over_the_window_in_hand(rate, frames_before):
    frames, channel, new = audio(3, 4, rate), hydrophone(), samples.other_bundle()
    reports = [report for data in frames[:frames_before] for report in channel.feed(data)] + channel.adopt(new)
    ships = reports + play(channel, frames[frames_before:], Ship)[0]
    assert [ship.start_s for ship in ships] == [0, 1, 2, 3]
    assert (ships[-1].label, ships[-1].bundle) == ("SIM-FERRY", new.id)


def test_captures_hold_the_raw_input():
    captures = []
    keeper = SimpleNamespace(offer=lambda kind, uncertainty, make: captures.append(make()))
    play(hydrophone(keeper=keeper), audio(3, 6.5, 44100), Ship)
    play(radar(keeper=keeper), PULSE_FRAMES, Pulse)
    first, second, run = (np.load(io.BytesIO(capture.data)) for capture in captures)
    np.testing.assert_array_equal(np.append(first, second), samples.ship(3, 6.5, 44100)[: 6 * 44100])
    assert [(capture.start_s, capture.heard_as) for capture in captures[:2]] == [(0, "sim-ferry"), (4, "sim-ferry")]
    np.testing.assert_array_equal(run["toa_ns"], samples.pulses(2000)["toa_ns"])
