"""Reads the few fields that a lookout needs from AIS messages, as ITU-R M.1371 lays them out. No I/O.

A library for all the messages takes a twelfth of a box's memory. The tests check these fields against pyais.
"""

import binascii
import string
from collections.abc import Iterator
from typing import NamedTuple

from skerry.firmware_bridge.nmea.ais import (
    COARSE_M,
    FINE_M,
    SHIP_TYPES,
    AisHeard,
    AisPosition,
    AisStatic,
    Station,
    status_of,
)


class Layout(NamedTuple):
    """The bit at which each field starts, or 0 if the message has none."""

    fewest_bits: int  # To hold what is read.
    station: Station | None = None  # Of a message that gives a position.
    longitude: int = 0  # The latitude follows.
    speed: int = 0
    course: int = 0
    heading: int = 0
    status: int = 0
    virtual: int = 0
    name: int = 0
    ship_type: int = 0
    sides: int = 0  # The metres from the antenna to the bow, stern, port and starboard.


CLASS_B = Layout(168, "class B", longitude=57, speed=46, course=112, heading=124)
LONG_RANGE = Layout(96, "class A", longitude=44, speed=79, course=85, status=40)  # For satellites, and so coarser.
LAYOUTS = {  # By the type of message.
    **dict.fromkeys((1, 2, 3), Layout(168, "class A", longitude=61, speed=50, course=116, heading=128, status=38)),
    4: Layout(168, "base", longitude=79),
    5: Layout(270, name=112, ship_type=232, sides=240),
    9: Layout(168, "aircraft", longitude=61, speed=50, course=116),
    18: CLASS_B,
    19: CLASS_B._replace(fewest_bits=301, name=143, ship_type=263, sides=271),
    21: Layout(270, "aid", longitude=164, virtual=269, name=43, sides=219),
    27: LONG_RANGE,
}
IN_PARTS, PARTS = 24, (Layout(160, name=40), Layout(160, ship_type=40, sides=132))
UNREAD, LAST_TYPE = Layout(6), 28
TENDERS = range(980_000_000, 990_000_000)  # In place of their sides, they give their parent ship.
NAME_LETTERS = 20

# A payload is Base64 in another alphabet. Any other character is made one that Base64 refuses.
_PAYLOAD, _BASE64 = [*range(48, 88), *range(96, 120)], string.ascii_uppercase + string.ascii_lowercase + "0123456789+/"
_AS_BASE64 = dict.fromkeys(range(128), "!") | dict(zip(_PAYLOAD, _BASE64, strict=True))


class AisMessage:
    def __init__(self, payload: str, fill_bits: int) -> None:
        """ValueError if it is no message, or is cut short."""
        text = payload.translate(_AS_BASE64) + "A" * (-len(payload) % 4 + 4)  # Zeros, for a field that overhangs.
        self._bits, self._size = int.from_bytes(binascii.a2b_base64(text, strict_mode=True)), 6 * len(text)
        kind = self._whole(0, 6)
        layout = LAYOUTS.get(kind, UNREAD)
        if kind == IN_PARTS and (part := self._whole(38, 2)) < len(PARTS):
            layout = PARTS[part]
        elif kind == IN_PARTS or kind > LAST_TYPE:
            raise ValueError("no message")
        if not 0 <= fill_bits < 6 or 6 * len(payload) - fill_bits < layout.fewest_bits:
            raise ValueError("cut short")
        self._layout = layout

    def news(self) -> Iterator[AisPosition | AisStatic | AisHeard]:
        """Of a message from another station."""
        if self._layout.name or self._layout.sides:
            yield self._static()
        yield self.position() or AisHeard()

    def position(self) -> AisPosition | None:
        at = self._layout
        if not at.station or (at.virtual and self._whole(at.virtual, 1)):
            return None
        if at is LONG_RANGE:  # Tenths of a minute, and whole degrees and knots.
            longitude, latitude = self._signed(at.longitude, 18) / 600, self._signed(at.longitude + 18, 17) / 600
            course_deg, speed_kn = self._known(at.course, 9, 360), self._known(at.speed, 6, 63)
        else:
            longitude, latitude = self._signed(at.longitude, 28) / 6e5, self._signed(at.longitude + 28, 27) / 6e5
            course_deg = self._known(at.course, 12, 3600, parts=10)
            speed_kn = self._known(at.speed, 10, *((1023, 1) if at.station == "aircraft" else (1022, 10)))
        if abs(latitude) > 90 or abs(longitude) > 180:
            return None
        status = status_of(self._whole(at.status, 4)) if at.status else None
        place, sigma_m = (round(latitude, 6), round(longitude, 6)), COARSE_M if at is LONG_RANGE else FINE_M
        return AisPosition(self._whole(8, 30), *place, course_deg, speed_kn, at.station, status, sigma_m)

    def heading_deg(self) -> float | None:
        return self._known(self._layout.heading, 9, 360)

    def _static(self) -> AisStatic:
        at, mmsi = self._layout, self._whole(8, 30)
        codes = [self._whole(at.name + 6 * place, 6) for place in range(NAME_LETTERS if at.name else 0)]
        text = bytes(code + 64 * (code < 32) for code in codes).decode()
        name = text.partition("@")[0].strip()  # Some transponders leave stale letters or spaces after the padding.
        ship_type = SHIP_TYPES.get(self._whole(at.ship_type, 8)) if at.ship_type else None
        if not at.sides or (at in PARTS and mmsi in TENDERS):
            return AisStatic(mmsi, name or None, ship_type)
        length_m = self._whole(at.sides, 9) + self._whole(at.sides + 9, 9)
        beam_m = self._whole(at.sides + 18, 6) + self._whole(at.sides + 24, 6)
        return AisStatic(mmsi, name or None, ship_type, length_m or None, beam_m or None)

    def _known(self, start: int, width: int, unknown_from: int, parts: int = 1) -> float | None:
        return count / parts if start and (count := self._whole(start, width)) < unknown_from else None

    def _signed(self, start: int, width: int) -> int:
        value = self._whole(start, width)
        return value - (value >> (width - 1) << width)

    def _whole(self, start: int, width: int) -> int:
        return self._bits >> (self._size - start - width) & ((1 << width) - 1)


class AisDecoder:
    def __init__(self) -> None:
        self._unfinished: dict[tuple[str, int, str], dict[int, str]] = {}

    def decode(self, kind: str, fields: list[str]) -> AisMessage | None:
        """The message that a VDM or VDO sentence completes, if any. ValueError if the sentence is damaged."""
        (count, number), (sequence, channel, payload, fill) = map(int, fields[:2]), fields[2:6]
        if not (payload and 1 <= number <= count <= 9):
            raise ValueError("no fragment")
        key = kind, int(sequence or 0) % 100, channel[:1]
        if count > 1:
            if number == 1:  # What is left of an earlier message cannot join this one.
                self._unfinished[key] = {}
            fragments = self._unfinished.get(key, {})
            fragments[number] = payload
            if number < count or not self._unfinished.pop(key, None) or sorted(fragments) != [*range(1, count + 1)]:
                return None
            payload = "".join(fragments[number] for number in sorted(fragments))
        return AisMessage(payload, int(fill or 0))
