"""Frames on a serial line: bytes in, checked frames out, and no I/O. See docs/wire-protocol.md."""

import struct
import zlib
from typing import NamedTuple

from skerry.firmware_bridge.cobs import stuff, unstuff

VERSION = 1
HEADER = struct.Struct("<BBI")  # Version, kind, sequence number.
CRC = struct.Struct("<I")
CRC_RESIDUE = 0x2144DF1C  # The CRC-32 of any message followed by its own CRC-32.
MAX_BODY = 16384
MAX_STUFFED = MAX_BODY + 128


class Frame(NamedTuple):
    kind: int
    sequence: int
    body: bytes
    version: int = VERSION


def encode_frame(frame: Frame) -> bytes:
    """A zero goes on both sides, so that damage to one frame's end cannot spoil the next frame."""
    if len(frame.body) > MAX_BODY:
        raise ValueError(f"a frame's body holds up to {MAX_BODY} bytes, not {len(frame.body)}")
    content = HEADER.pack(frame.version, frame.kind, frame.sequence % 2**32) + frame.body
    return b"\0" + stuff(content + CRC.pack(zlib.crc32(content))) + b"\0"


class FrameDecoder:
    """Gives the same frames and counts however the bytes are cut, and holds at most one frame's worth."""

    def __init__(self) -> None:
        self.corrupt = 0
        self._partial = b""
        self._in_damage = False

    def feed(self, data: bytes) -> list[Frame]:
        *pieces, partial = (self._partial + data).split(b"\0")
        self._partial = partial[: MAX_STUFFED + 1]  # One byte too many is enough to condemn it.
        frames = []
        for piece in pieces:
            frame = _decode(piece) if piece else None
            damaged = bool(piece) and frame is None
            # Damage that makes a zero splits a frame. Its pieces count once, up to the zeros between frames.
            self.corrupt += damaged and not self._in_damage
            self._in_damage = damaged
            if frame:
                frames.append(frame)
        return frames

    def resynchronise(self) -> None:
        """Bytes were skipped. The frames that this cut in two are not the line's fault, so they are not counted."""
        self._partial, self._in_damage = b"", True


def _decode(piece: bytes) -> Frame | None:
    content = unstuff(piece) if len(piece) <= MAX_STUFFED else None
    if content is None or len(content) < HEADER.size + CRC.size or zlib.crc32(content) != CRC_RESIDUE:
        return None
    version, kind, sequence = HEADER.unpack_from(content)
    return Frame(kind, sequence, content[HEADER.size : -CRC.size], version)
