"""The one reader of position, heading, time and AIS, for live inputs and for logs. No I/O.

Of several sources of one thing, the best that is speaking is believed, and the others only check it. A true heading
is better than the one in our own AIS, which has whole degrees, and that is better than a magnetic one. A satellite
receiver's position is better than the one in our own AIS. Among equals the first keeps its place.
"""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from skerry.firmware_bridge.nmea.ais import AisHeard, AisPosition, AisStatic
from skerry.firmware_bridge.nmea.sentences import (
    MAX_LINE,
    CompassReading,
    LoggedAt,
    NmeaDecoder,
    OwnPosition,
    Reading,
    TimeOfDay,
    Variation,
)
from skerry.firmware_bridge.sources.source import SILENT_S, LinkHealth, Source
from skerry.kernels.angles import DEGREE_M, turn_deg

HEADING_STALE_S = 10
POSITION_STALE_S = 120
HAND_OVER_S = 5  # Sources speak at least each second or two. After this silence, the next best is believed.
COMPARABLE_S = 1.5  # Two readings that are further apart in time say little about each other.
HEADINGS_DIFFER_DEG = 5  # More than a compass that has been swung is out by.
POSITIONS_DIFFER_M = 300  # More than the way between two antennas on one ship.
MAGNETIC_SIGMA_DEG = 0.7  # What is left of deviation, and the error of the variation.
MAX_SOURCES = 32

YEAR_S = 365.25 * 86400
ROLLOVER_S = 1024 * 7 * 86400  # GPS counts weeks in ten bits, so an old receiver's date may be this much too early.
EARLIEST_NOW_S = 1_798_761_600  # 2027. A box with no battery in its clock may think that it is earlier.
MODEL_YEARS = 2010, 2029  # Of the World Magnetic Models at hand.
MODEL_GRACE_YEARS = 5  # Variation drifts by up to 0.2 degrees a year, and the model foresees most of that.


class Heading(NamedTuple):
    true_deg: float | None  # None: there is a compass, so bearings are from the bow, but it gives no true heading.
    source: str = ""
    sigma_deg: float = 0


class GpsTime(NamedTuple):
    """From a dated sentence of a receiver that has a fix."""

    utc_s: float


Navigation: TypeAlias = OwnPosition | Heading | GpsTime | AisPosition | AisStatic | AisHeard


class NmeaReader:
    """Readings in, and what to believe out. Several inputs may share one, from their own threads.

    Times are on any one clock. `position` and `utc_s` are roughly where and when the readings are made, if known.
    """

    def __init__(
        self, position: tuple[float, float] | None = None, use_heading: bool = True, utc_s: float | None = None
    ) -> None:
        self._place, self._use_heading, self._expected_utc_s = position, use_heading, utc_s
        self._utc_s = utc_s
        self._own_mmsi: int | None = None
        self._lock = threading.Lock()
        self._compasses = _Sources("headings", HEADINGS_DIFFER_DEG, "degrees")
        self._receivers = _Sources("positions", POSITIONS_DIFFER_M, "m")
        self._variation_deg: float | None = None
        self._unusable: tuple[float, str] | None = None  # Since when no compass has been of use, and why.
        self._rolled_over = False

    @classmethod
    def live(cls, position: tuple[float, float] | None = None, use_heading: bool = True) -> "NmeaReader":
        return cls(position, use_heading, max(time.time(), EARLIEST_NOW_S))

    def read(self, reading: Reading, time_s: float) -> Navigation | None:
        if isinstance(reading, AisPosition) and reading.mmsi == self._own_mmsi:
            return AisHeard()  # Another receiver on board hears our own ship.
        if isinstance(reading, AisPosition | AisStatic | AisHeard):
            return reading
        with self._lock:
            match reading:
                case CompassReading() if self._use_heading:
                    return self._heading(reading, time_s)
                case OwnPosition():
                    self._own_mmsi = reading.mmsi or self._own_mmsi
                    return self._position(reading, time_s)
                case Variation():
                    self._variation_deg = reading.east_deg
                case TimeOfDay(day_s, midnight_s, True) if midnight_s is not None:
                    self._utc_s = unrolled(midnight_s + day_s, self._expected_utc_s)
                    self._rolled_over = self._utc_s != midnight_s + day_s
                    return GpsTime(self._utc_s)
        return None

    def problems(self, time_s: float) -> list[str]:
        """What is wrong now. The words stay the same for as long as the cause does."""
        with self._lock:
            found = [*self._compass_problems(time_s), *self._compasses.disputes(time_s)]
            if (receiver := self._receivers.believed) and time_s - receiver.heard_s > POSITION_STALE_S:
                found.append(f"the position from {receiver.name} has stopped")
            found += self._receivers.disputes(time_s)
            return found + [ROLLED_OVER] * self._rolled_over

    def _compass_problems(self, time_s: float) -> Iterator[str]:
        compass = self._compasses.believed
        if compass and time_s - compass.heard_s <= HEADING_STALE_S:
            for better in self._compasses.all.values():
                if better.rank < compass.rank and time_s - better.heard_s > HEADING_STALE_S:
                    yield f"the heading from {better.name} has stopped, so that from {compass.name} is used"
        elif compass:
            yield f"the heading from {compass.name} has stopped, so bearings are not known"
        elif self._unusable and time_s - self._unusable[0] > HAND_OVER_S:
            yield self._unusable[1]

    @property
    def why_no_heading(self) -> str | None:
        return self._unusable and self._unusable[1]

    def _heading(self, reading: CompassReading, time_s: float) -> Heading | None:
        variation_deg = self._variation(reading) if reading.magnetic else 0
        if reading.degrees is None or variation_deg is None:
            cause = "gives no heading" if reading.degrees is None else NO_VARIATION
            since_s = self._unusable[0] if self._unusable else time_s
            self._unusable = since_s, f"the compass {reading.source} {cause}, so bearings are not known"
            return None if self._compasses.believed else Heading(None)
        self._unusable = None
        true_deg = (reading.degrees + variation_deg) % 360
        rank = 2 if reading.magnetic else 1 if reading.source.endswith("VDO") else 0
        if self._compasses.accepts(reading.source, rank, true_deg, time_s):
            return Heading(true_deg, reading.source, MAGNETIC_SIGMA_DEG * reading.magnetic)
        if believed := self._compasses.believed:
            self._compasses.compare(reading.source, turn_deg(true_deg - believed.value.real), time_s)
        return None

    def _variation(self, reading: CompassReading) -> float | None:
        for told_deg in (reading.variation_deg, self._variation_deg):
            if told_deg is not None:
                return told_deg
        if not self._place:
            return None
        year = 1970 + (self._utc_s or max(time.time(), EARLIEST_NOW_S)) / YEAR_S
        return modelled_variation_deg(round(self._place[0], 1), round(self._place[1], 1), round(year, 1))

    def _position(self, fix: OwnPosition, time_s: float) -> OwnPosition | None:
        value = complex(fix.latitude, fix.longitude)
        if self._receivers.accepts(fix.source, int(fix.source.endswith("VDO")), value, time_s):
            self._place = fix.latitude, fix.longitude
            return fix
        if believed := self._receivers.believed:
            step = value - believed.value
            east_deg = turn_deg(step.imag) * math.cos(math.radians(fix.latitude))
            self._receivers.compare(fix.source, DEGREE_M * complex(step.real, east_deg), time_s)
        return None


ROLLED_OVER = "the GPS date is 1,024 weeks early, as after a week rollover, and has been put right"
NO_VARIATION = "is magnetic, and neither the sentences nor the magnetic model (which needs a position) give a variation"


def unrolled(utc_s: float, expected_utc_s: float | None) -> float:
    """A GPS date, or the one 1,024 weeks later if that is about when it is expected to be."""
    rolled = expected_utc_s is not None and abs(utc_s + ROLLOVER_S - expected_utc_s) < 3 * YEAR_S
    return utc_s + ROLLOVER_S * rolled


@lru_cache(maxsize=16)
def modelled_variation_deg(latitude: float, longitude: float, year: float) -> float | None:
    """By the World Magnetic Model. None long outside its years, and near a magnetic pole, where compasses fail."""
    from pygeomag import GeoMag

    base_year = min(max(int(year), MODEL_YEARS[0]), MODEL_YEARS[1])
    if abs(int(year) - base_year) > MODEL_GRACE_YEARS:
        return None
    field = GeoMag(base_year=base_year).calculate(latitude, longitude, 0, year, allow_date_outside_lifespan=True)
    return None if field.in_blackout_zone else float(field.d)


@dataclass
class _Source:
    name: str
    rank: int  # The lowest is best.
    value: complex = 0
    heard_s: float = 0
    offset: complex = 0  # From the source that is believed: a running mean, so that lag in a swing cancels out.
    comparisons: int = 0
    dispute: str | None = None


class _Sources:
    """The sources of one quantity."""

    MEAN_OF, FEWEST = 30, 3  # Comparisons.

    def __init__(self, what: str, limit: float, unit: str) -> None:
        self._what, self._limit, self._unit = what, limit, unit
        self.all: dict[str, _Source] = {}
        self.believed: _Source | None = None

    def accepts(self, name: str, rank: int, value: complex, time_s: float) -> bool:
        if name not in self.all and len(self.all) >= MAX_SOURCES:
            del self.all[min(self.all, key=lambda other: self.all[other].heard_s)]
        source, believed = self.all.setdefault(name, _Source(name, rank)), self.believed
        source.value, source.heard_s = value, time_s
        if not believed or rank < believed.rank or time_s - believed.heard_s > HAND_OVER_S:
            self.believed = source
            for other in self.all.values():
                other.comparisons, other.dispute = 0, None
        return source is self.believed

    def compare(self, name: str, offset: complex, time_s: float) -> None:
        source, believed = self.all[name], self.believed
        if not believed or time_s - believed.heard_s > COMPARABLE_S:
            return
        source.comparisons += 1
        source.offset += (offset - source.offset) / min(source.comparisons, self.MEAN_OF)
        if abs(source.offset) < 0.7 * self._limit:
            source.dispute = None
        elif abs(source.offset) > self._limit and source.comparisons >= self.FEWEST and not source.dispute:
            source.dispute = (
                f"the {self._what} from {believed.name} and {name} disagree by {abs(source.offset):.0f} {self._unit}; "
                f"{believed.name} is used"
            )

    def disputes(self, time_s: float) -> list[str]:
        return [s.dispute for s in self.all.values() if s.dispute and time_s - s.heard_s <= HEADING_STALE_S]


class LineSplitter:
    """Cuts bytes into lines, however they end. One that is too long is kept just long enough to be refused."""

    def __init__(self) -> None:
        self.partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        *lines, partial = (self.partial + data).replace(b"\r", b"\n").split(b"\n")
        self.partial = partial[: MAX_LINE + 1]
        return [line for line in lines if line]


GPSD_REMARK = b'{"class":'  # gpsd tells of itself and its devices in JSON, between the sentences.
AIS_SILENT_S = 600  # A receiver speaks only when a ship does, and one at anchor may miss a report or two of its 180 s.


class NmeaSource(Source[Navigation]):
    """One live input. Its readings are timed by their arrival, on `time.monotonic`."""

    ends = b"\r\n"

    def __init__(self, link: LinkHealth, reader: NmeaReader | None = None, name: str = "") -> None:
        super().__init__(link)
        self.reader = reader or NmeaReader.live()
        self._name, self._decoder, self._lines = name, NmeaDecoder(name), LineSplitter()
        self._only_ais = True
        self._endless = 0  # Reads that brought more of a line that is too long already.

    def feed(self, data: bytes) -> Iterator[Navigation]:
        time_s = time.monotonic()
        lines = self._lines.feed(data)
        sentences = [line for line in lines if not line.startswith(GPSD_REMARK)]
        self.idle_lines += len(lines) - len(sentences)
        readings = [reading for line in sentences for reading in self._decoder.decode(line)]
        if self._name and readings:
            self._only_ais &= all(isinstance(each, AisPosition | AisStatic | AisHeard | LoggedAt) for each in readings)
            self.silent_s = AIS_SILENT_S if self._only_ais else SILENT_S
        self._endless += len(self._lines.partial) > MAX_LINE and not self._lines.partial.startswith(GPSD_REMARK)
        self.link.frames, self.link.corrupt_frames = self._decoder.sentences, self._decoder.corrupt + self._endless
        for reading in readings:
            if (message := self.reader.read(reading, time_s)) is not None:
                yield message

    def problems(self, time_s: float) -> list[str]:
        """Those of the reader's that name this input. The first input also has those that name none."""
        found = self.reader.problems(time_s)
        is_first = self.link.input == self.link.kind
        return [text for text in found if f"{self._name} " in text or (is_first and self.link.kind not in text)]

    def interrupt(self, overloaded: bool) -> None:
        self._lines.partial = b""
