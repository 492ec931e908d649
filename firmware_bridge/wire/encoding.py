"""What sensors put in frames: pulses and audio. records.pyx reads them back. See docs/wire-protocol.md."""

import struct
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.wire.framing import MAX_BODY, Frame, encode_frame
from skerry.firmware_bridge.wire.packing import pack_pulses, pack_samples
from skerry.kernels.arrays import NO_EMITTER, Array, Floats, Pulses

CLOCK = struct.Struct("<IQ")  # Ticks or samples a second, and the count of them at the first record.
NS_HZ = 1_000_000_000


class Kind(IntEnum):
    PULSES = 1
    TAGGED_PULSES = 2
    AUDIO_INT16 = 3
    AUDIO_FLOAT32 = 4
    PACKED_PULSES = 5
    PACKED_AUDIO = 6


# Each measurement's integer on the wire, and how many of those make one of the pulse's own units.
_FIELDS = {
    "rf_mhz": ("<u4", 1000),
    "pw_us": ("<u4", 1000),
    "pa_dbm": ("<i2", 100),
    "doa_deg": ("<u2", 100),
    "pri_us": ("<u4", 1000),
    "emitter": ("<i4", 1),
}
_TAGGED = [("ticks", "<u4")] + [(name, kind) for name, (kind, _) in _FIELDS.items()]
RECORDS: dict[int, np.dtype] = {
    Kind.PULSES: np.dtype(_TAGGED[:-2]),
    Kind.TAGGED_PULSES: np.dtype(_TAGGED),
    Kind.AUDIO_INT16: np.dtype("<i2"),
    Kind.AUDIO_FLOAT32: np.dtype("<f4"),
}
MAX_PULSES = (MAX_BODY - CLOCK.size) // RECORDS[Kind.TAGGED_PULSES].itemsize
MAX_SAMPLES = (MAX_BODY - CLOCK.size) // RECORDS[Kind.AUDIO_FLOAT32].itemsize


class AudioBlock(NamedTuple):
    samples: Floats
    sample_rate: int
    first_sample: int


def encode_pulses(pulses: Pulses, sequence: int, packed: bool = False) -> bytes:
    """One frame, in nanosecond ticks, of up to MAX_PULSES pulses that span under 4.29 s.

    A packed frame holds up to MAX_PACKED_PULSES, at the coarsest steps that lose nothing, and decodes to the same.
    """
    first_ns = int(pulses["toa_ns"].min()) if len(pulses) else 0
    if first_ns < 0:
        raise SkerryError("the wire cannot carry a time before zero")
    kind = Kind.TAGGED_PULSES if (pulses["emitter"] != NO_EMITTER).any() or pulses["pri_us"].any() else Kind.PULSES
    records = np.empty(len(pulses), RECORDS[kind])
    for name in records.dtype.names or ():
        if name == "ticks":
            whole = pulses["toa_ns"] - first_ns
        else:
            whole = np.rint(pulses[name].astype(float) * _FIELDS[name][1])
            whole = whole % 36000 if name == "doa_deg" else whole
        limits = np.iinfo(records.dtype[name])
        if not ((limits.min <= whole) & (whole <= limits.max)).all():
            raise SkerryError(f"a pulse's {name} is NaN, or outside the range that the wire carries")
        records[name] = whole
    kind, content = (Kind.PACKED_PULSES, pack_records(records)) if packed else (kind, records.tobytes())
    return encode_frame(Frame(kind, sequence, CLOCK.pack(NS_HZ, first_ns) + content))


def pack_records(records: Array) -> bytes:
    """The pulses of a plain frame, as a packed one holds them."""
    fields = np.zeros((len(records), len(_TAGGED)), np.int64)
    for column, name in enumerate(records.dtype.names or ()):
        fields[:, column] = records[name]
        if name == "emitter":  # One more, so that "not known" is zero, as it is for a field that is left out.
            fields[:, column] += 1
    return pack_pulses(fields)


def narrowest(samples: Floats) -> Array:
    """The samples as int16 if that loses nothing, and otherwise as float32."""
    with np.errstate(invalid="ignore", over="ignore"):
        whole = (samples * np.float32(32768)).astype("<i2")
    return whole if np.array_equal(whole * np.float32(1 / 32768), samples) else np.asarray(samples, "<f4")


def encode_audio(block: AudioBlock, sequence: int, packed: bool = False) -> bytes:
    """One frame of up to MAX_SAMPLES samples. Only those that 16 bits can hold are ever packed."""
    records = narrowest(block.samples)
    kind = Kind.AUDIO_INT16 if records.itemsize == 2 else Kind.AUDIO_FLOAT32
    if not float(block.sample_rate).is_integer():
        raise SkerryError(f"the sample rate must be a whole number of hertz, not {block.sample_rate}")
    clock = CLOCK.pack(int(block.sample_rate), block.first_sample)
    if packed and kind == Kind.AUDIO_INT16:
        return encode_frame(Frame(Kind.PACKED_AUDIO, sequence, clock + pack_samples(records)))
    return encode_frame(Frame(kind, sequence, clock + records.tobytes()))
