"""Reads NMEA 0183 sentences, each by itself. reader.py decides which to believe. No I/O."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import reduce
from operator import xor
from typing import NamedTuple, TypeAlias

from skerry.firmware_bridge.nmea.ais import AisHeard, AisPosition, AisStatic
from skerry.firmware_bridge.nmea.ais_messages import AisDecoder, AisMessage

MAX_LINE = 1024
# A maker's own sentence starts with P, has a name of any length, and may have no fields.
SENTENCE = re.compile(rb"[$!]([A-Z][A-Z0-9]{2,15}(?:,[ -#%-)+-~]*)?)\*([0-9A-Fa-f]{2})")
GUESSED_YEARS = range(80, 100)  # A receiver that does not know the date counts from 1980.


class OwnPosition(NamedTuple):
    latitude: float
    longitude: float
    course_deg: float | None = None
    speed_kn: float | None = None
    source: str = ""
    mmsi: int | None = None  # If it is from our own AIS.


class CompassReading(NamedTuple):
    degrees: float | None  # None from a compass that is there, and has no heading to give.
    source: str
    magnetic: bool = False
    variation_deg: float | None = None  # East is positive.


class Variation(NamedTuple):
    east_deg: float


class TimeOfDay(NamedTuple):
    day_s: float  # Since midnight UTC.
    midnight_s: float | None = None  # As Unix time, where the sentence has a date.
    fixed: bool | None = None  # Whether the receiver has a fix. None if it has not said.


class LoggedAt(NamedTuple):
    """A logger's stamp, as a sentence of its own, for the next one."""

    utc_s: float


Reading: TypeAlias = (
    OwnPosition | CompassReading | Variation | TimeOfDay | LoggedAt | AisPosition | AisStatic | AisHeard
)


def checksum(body: bytes) -> int:
    return reduce(xor, body, 0)


class NmeaDecoder:
    """For one input. What is marked "not available" stays missing, and a damaged sentence costs only itself."""

    def __init__(self, name: str = "") -> None:
        """`name` tells this input's sources from those of another."""
        self.sentences = self.corrupt = 0
        self._prefix = f"{name} " if name else ""
        self._ais = AisDecoder()
        self._motion: tuple[float | None, float | None] = None, None
        self._fixed: bool | None = None

    def decode(self, line: bytes) -> list[Reading]:
        found = SENTENCE.search(line) if len(line) <= MAX_LINE else None
        try:
            # Without its checksum, a sentence that was cut short would pass for another position.
            if not found or int(found[2], 16) != checksum(found[1]):
                raise ValueError("no sentence")
            name, *fields = found[1].decode().split(",")
            readings = list(self._read(name, fields + [""] * 12))
        except (ValueError, OverflowError):
            self.corrupt += bool(line.strip()) and not line.startswith(b"#")
            return []
        self.sentences += 1
        return readings

    def _read(self, name: str, f: list[str]) -> Iterator[Reading]:
        source, receiver = self._prefix + name, self._prefix + name[:2]
        match name if name.startswith("P") else name[2:]:
            case "VDM":
                if message := self._ais.decode("VDM", f):
                    yield from message.news()
            case "VDO":
                if message := self._ais.decode("VDO", f):
                    yield from _own_ship(message, source)
            case "RMC":
                fixed = f[1] == "A" and f[11] not in ("N", "E", "M")
                if fixed:
                    self._motion = _number(f[7], 360), _number(f[6], 1000)
                yield from self._fix(fixed, receiver, f[2:6], f[0], f[8][:2], f[8][2:4], f[8][4:])
                if fixed and f[9]:
                    yield Variation(_signed(f[9], f[10]))
            case "GGA":
                yield from self._fix(f[5] not in ("", "0", "6", "7"), receiver, f[1:5], f[0])
            case "GNS":  # A letter for each system of satellites.
                yield from self._fix(bool(f[5].strip("NEM")), receiver, f[1:5], f[0])
            case "GLL":
                yield from self._fix(f[5] != "V" and f[6] not in ("N", "E", "M"), receiver, f[:4], f[4])
            case "VTG":
                self._motion = _number(f[0], 360), _number(f[4], 1000)
            case "ZDA":
                yield from self._time(*f[:4])
            case "HDT" | "THS":
                yield CompassReading(_angle(f[0]) if f[0] and f[1] != "V" else None, source)
            case "HDM":
                yield CompassReading(_angle(f[0]) if f[0] else None, source, magnetic=True)
            case "HDG":
                degrees = _angle(f[0]) + _signed(f[1] or "0", f[2]) if f[0] else None
                yield CompassReading(degrees, source, True, _signed(f[3], f[4]) if f[3] else None)
            case "PGHP" if f[0] == "1":
                year, month, day, hour, minute, second, ms = map(int, f[1:8])
                yield LoggedAt(datetime(year, month, day, hour, minute, second, 1000 * ms, UTC).timestamp())

    def _fix(self, fixed: bool, source: str, place: list[str], *when: str) -> Iterator[Reading]:
        """A position that was typed in or dead reckoned is no fix."""
        latitude, north, longitude, east = place
        self._fixed = fixed and bool(latitude and longitude)
        yield from self._time(*when)
        if self._fixed:
            yield OwnPosition(_degrees(latitude, north, 90), _degrees(longitude, east, 180), *self._motion, source)

    def _time(self, time: str, day: str = "", month: str = "", year: str = "") -> Iterator[TimeOfDay]:
        if not time:
            return
        hours, minutes, seconds = int(time[:2]), int(time[2:4]), float(time[4:])
        if not (0 <= hours < 24 and 0 <= minutes < 60 and 0 <= seconds < 61):
            raise ValueError("no time")
        midnight_s = None
        if day and month and year and int(month) and int(year) % 100 not in GUESSED_YEARS:
            midnight_s = datetime(2000 + int(year) % 100, int(month), int(day), tzinfo=UTC).timestamp()
        yield TimeOfDay(3600 * hours + 60 * minutes + seconds, midnight_s, self._fixed)


def _own_ship(message: AisMessage, source: str) -> Iterator[Reading]:
    yield AisHeard()
    if own := message.position():
        yield OwnPosition(own.latitude, own.longitude, own.course_deg, own.speed_kn, source, own.mmsi)
    if (heading_deg := message.heading_deg()) is not None:
        yield CompassReading(heading_deg, source)


def _number(text: str, limit: float) -> float | None:
    return float(text) if text and 0 <= float(text) <= limit else None


def _angle(text: str) -> float:
    if (degrees := _number(text, 360)) is None:
        raise ValueError("no angle")
    return degrees


def _signed(text: str, side: str) -> float:
    return -_angle(text) if side == "W" else _angle(text)


def _degrees(text: str, side: str, limit: int) -> float:
    whole, minutes = divmod(float(text), 100)
    if not (0 <= whole + minutes / 60 <= limit and minutes < 60 and side in ("N", "S", "E", "W")):
        raise ValueError("no position")
    return (whole + minutes / 60) * (-1 if side in "SW" else 1)
