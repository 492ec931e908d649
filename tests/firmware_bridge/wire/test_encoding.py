import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
from skerry.firmware_bridge import (
    AudioBlock,
    Frame,
    FrameDecoder,
    SkerryError,
    decode_audio,
    decode_pulses,
    encode_audio,
    encode_pulses,
)
from skerry.firmware_bridge.wire.playback import pulse_frames


def only_frame(data):
    (frame,) = FrameDecoder().feed(data)
    return frame


def test_reads_a_pulse_frame_built_from_the_documented_layout():
    months = 3 * 10**6 * 10**7 + 1
    body = struct.pack("<IQ", 3_000_000, months) + struct.pack("<IIIhH", 4, 9_410_250, 50, -6125, 35999)
    (pulse,) = decode_pulses(Frame(1, 0, body))
    assert pulse["toa_ns"] == 10**16 + 1666
    assert pulse.tolist()[1:] == pytest.approx((359.99, 9410.25, 0.05, -61.25, 0, -1, -1))


def test_every_bearing_is_the_nearest_double_to_its_hundredths():
    records = np.zeros((2**16, 8), "<u2")
    records[:, 7] = np.arange(2**16)
    pulses = decode_pulses(Frame(1, 0, struct.pack("<IQ", 1, 0) + records.tobytes()))
    np.testing.assert_array_equal(pulses["doa_deg"], np.arange(2**16) / 100)


@given(
    st.sampled_from([10**9, 10**6, 48_000_000]) | st.integers(1, 2**32 - 1),
    st.integers(0, 2**32 - 1) | st.integers(0, 2**64 - 1),
    st.integers(0, 2**32 - 1),
    st.integers(0, 3),
)
def test_times_are_exact_or_refused_for_any_clock(tick_hz, first, ticks, wraps):
    frame = Frame(1, 0, struct.pack("<IQI12x", tick_hz, first, ticks))
    exact_ns = (first + wraps * 2**32 + ticks) * 10**9 // tick_hz
    try:
        assert decode_pulses(frame, carried=wraps * 2**32)["toa_ns"].tolist() == [exact_ns]
    except SkerryError:
        assert exact_ns > 2**62


@pytest.mark.parametrize("sent", [samples.pulses(300), samples.two_emitters(150)], ids=["plain", "tagged"])
def test_pulses_arrive_to_the_wires_resolution(sent):
    got = decode_pulses(only_frame(encode_pulses(sent, 9)))
    for name, step in {
        "toa_ns": 0,
        "emitter": 0,
        "rf_mhz": 1e-3,
        "pw_us": 1e-3,
        "pa_dbm": 0.01,
        "doa_deg": 0.01,
    }.items():
        assert np.abs(got[name] - sent[name]).max() <= step


@pytest.mark.parametrize(("values", "kind"), [([-1, 0, 0.5, 32767 / 32768], 3), ([1.0, 0], 4), ([1e-6, -0.3], 4)])
def test_audio_arrives_exactly_in_the_smaller_form_that_holds_it(values, kind):
    frame = only_frame(encode_audio(AudioBlock(np.float32(values), 48000, 2**40), 2**32 + 5))
    block = decode_audio(frame)
    assert (frame.kind, frame.sequence, block.sample_rate, block.first_sample) == (kind, 5, 48000, 2**40)
    np.testing.assert_array_equal(block.samples, np.float32(values))


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (Frame(3, 0, bytes(12)), "swapped"),
        (Frame(1, 0, bytes(12), version=2), "version 2"),
        (Frame(1, 0, bytes(5)), "whole records"),
        (Frame(1, 0, bytes(13)), "whole records"),
        (Frame(1, 0, bytes(12)), "rate of zero"),
        (Frame(1, 0, struct.pack("<IQ", 1, 2**63)), "beyond"),
    ],
)
def test_names_what_is_wrong_with_a_frame(frame, cause):
    with pytest.raises(SkerryError, match=cause):
        decode_pulses(frame)


@pytest.mark.parametrize(("name", "value"), [("pa_dbm", 400), ("rf_mhz", -1), ("doa_deg", np.nan)])
def test_never_wraps_a_value_that_does_not_fit(name, value):
    pulses = samples.pulses(5)
    pulses[name][2] = value
    with pytest.raises(SkerryError, match=name):
        encode_pulses(pulses, 0)


def test_playback_keeps_every_pulse_across_long_silences():
    pulses = samples.pulses(900)
    pulses["toa_ns"][450:] += 10**12
    frames = FrameDecoder().feed(b"".join(frame.data for frame in pulse_frames(pulses[::-1])))
    assert [frame.sequence for frame in frames] == list(range(len(frames)))
    np.testing.assert_array_equal(np.concatenate([decode_pulses(f) for f in frames])["toa_ns"], pulses["toa_ns"])


def test_a_rate_may_be_a_whole_float():
    sound = np.zeros(9, np.float32)
    assert encode_audio(AudioBlock(sound, 16000.0, 0), 0) == encode_audio(AudioBlock(sound, 16000, 0), 0)
    with pytest.raises(SkerryError, match="whole number"):
        encode_audio(AudioBlock(sound, 16000.5, 0), 0)
