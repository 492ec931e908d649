"""Packed frames against plain ones, and against bits laid out by hand from the manual."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import packed_frames
import samples
from skerry.firmware_bridge import AudioBlock, Frame, FrameDecoder, SkerryError, decode_audio, decode_pulses
from skerry.firmware_bridge.sources.framed import FramedPulses
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.firmware_bridge.wire.encoding import CLOCK, Kind, encode_audio, encode_pulses, pack_records
from skerry.firmware_bridge.wire.framing import MAX_BODY, encode_frame
from skerry.firmware_bridge.wire.packing import MAX_PACKED_PULSES, pack_samples
from skerry.firmware_bridge.wire.playback import pulse_frames

START = CLOCK.pack(10**9, 7)
DECODERS = {Kind.PACKED_PULSES: decode_pulses, Kind.PACKED_AUDIO: lambda frame: decode_audio(frame).samples}


def by_hand(kind, count, bits):
    """The bits are in the order that they are sent."""
    bits = bits.replace(" ", "")
    content = int(bits[::-1] or "0", 2).to_bytes((len(bits) + 7) // 8, "little")
    return Frame(kind, 0, START + count.to_bytes(2, "little") + content)


def test_reads_audio_as_the_manual_lays_it_out():
    frame = by_hand(Kind.PACKED_AUDIO, 3, "01 10000  001 01  1 1  01 0")  # Order 2, width 1: +3, -1, +1.
    assert (decode_audio(frame).samples * 32768).tolist() == [3, 5, 8]


def test_reads_pulses_as_the_manual_lays_them_out():
    steps = "001 0 00000  1  00001 010 00000  1 1 1 1"  # 2 ticks and 10 ns, each at width 0.
    pulses = decode_pulses(by_hand(Kind.PACKED_PULSES, 3, steps + "0000 1 0001 01  1111 001 0 001 0  1000 01 01"))
    assert pulses["toa_ns"].tolist() == [7, 9, 7]
    assert pulses["pw_us"].tolist() == pytest.approx([0.03, 0.01, 0.02])
    assert pulses["emitter"].tolist() == [-1] * 3


@given(packed_frames.RECORDS)
def test_pulses_unpack_to_those_of_a_plain_frame(records):
    packed = decode_pulses(Frame(Kind.PACKED_PULSES, 0, START + pack_records(records)))
    assert packed.tobytes() == decode_pulses(Frame(Kind.TAGGED_PULSES, 0, START + records.tobytes())).tobytes()


@given(packed_frames.SOUNDS)
def test_samples_unpack_to_themselves(pcm):
    frames = FrameDecoder().feed(encode_audio(AudioBlock(pcm / np.float32(32768), 48000, 9), 0, packed=True))
    assert frames[0].kind == Kind.PACKED_AUDIO
    np.testing.assert_array_equal(decode_audio(*frames).samples * 32768, pcm)


def test_audio_of_more_than_16_bits_goes_unpacked():
    block = AudioBlock(np.float32([0.1, 2**-23]), 48000, 0)
    assert encode_audio(block, 0, packed=True) == encode_audio(block, 0)


def test_the_most_pulses_fit_a_frame_even_if_they_are_noise_and_more_are_refused():
    noise = np.frombuffer(np.random.default_rng(0).bytes(24 * MAX_PACKED_PULSES), packed_frames.TAGGED)
    assert len(START + pack_records(noise)) <= MAX_BODY
    with pytest.raises(SkerryError, match="up to 512 pulses"):
        encode_pulses(samples.pulses(MAX_PACKED_PULSES + 1), 0, packed=True)


@pytest.mark.parametrize(
    ("kind", "count", "bits", "cause"),
    [
        (Kind.PACKED_PULSES, 513, "1" * 7 + "0" * 4 * 513, "up to 512"),
        (Kind.PACKED_AUDIO, 65535, "1" * 80000, "up to 4093"),
        (Kind.PACKED_AUDIO, 4093, "0000000 1", "do not make"),
        (Kind.PACKED_AUDIO, 1, "0000000 1 00000000", "do not make"),
        (Kind.PACKED_AUDIO, 1, "1100000 1", "do not make"),
        (Kind.PACKED_AUDIO, 1, "0011111 001" + "0" * 32, "do not make"),
        (Kind.PACKED_PULSES, 5, "1" * 7, "do not make"),
    ],
    ids=["many pulses", "many samples", "false count", "spare byte", "order 3", "33 bits", "cut short"],
)
def test_bits_that_do_not_make_their_records_are_refused(kind, count, bits, cause):
    with pytest.raises(SkerryError, match=cause):
        DECODERS[kind](by_hand(kind, count, bits))


@given(st.sampled_from(list(DECODERS)), packed_frames.SEEDS, st.integers(0, 150), st.integers(0, 9), st.binary())
def test_any_bits_are_refused_or_give_few_records(kind, seed, at, cut, patch):
    pulses = kind == Kind.PACKED_PULSES
    sound = pack_records(packed_frames.records(seed, 9)) if pulses else pack_samples(packed_frames.sound(seed, 99))
    for content in (patch, sound[:at] + patch[:cut] + sound[at + cut :], sound[:at]):
        with suppress(SkerryError):
            assert len(DECODERS[kind](Frame(kind, 0, START + content))) <= 8 * len(content)


def test_a_damaged_or_badly_packed_frame_costs_only_itself_among_plain_and_packed_ones():
    pulses, link = samples.pulses(1500), LinkHealth("pulses")
    plain, packed = ([frame.data for frame in pulse_frames(pulses, packed)] for packed in (False, True))
    (fourth,) = FrameDecoder().feed(packed[3])
    line = [
        packed[0],
        packed[1][:40] + packed[1][41:],
        plain[2],
        encode_frame(Frame(5, 3, fourth.body[:-9])),
        *packed[4:],
    ]
    found = np.concatenate(list(FramedPulses(link).feed(b"".join(line))))
    assert found.tobytes() == decode_pulses(*FrameDecoder().feed(b"".join([plain[0], plain[2], *plain[4:]]))).tobytes()
    assert (link.corrupt_frames, link.refused_frames) == (1, 1)


def test_bits_that_make_no_number_are_refused_though_no_pulse_is_counted():
    with pytest.raises(SkerryError, match="do not make the records"):
        decode_pulses(Frame(5, 0, (1).to_bytes(12, "little") + bytes(10)))
