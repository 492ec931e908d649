"""What AIS has said: who is about, where each was at a time, and whether silence means anything. No radar is needed."""

import cmath
import math
import threading
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skerry.edge.recent import keep_recent
from skerry.edge.tracking.geodesy import KNOT_MPS
from skerry.firmware_bridge.nmea.ais import FINE_M, AisHeard, AisPosition, AisStatic, Station
from skerry.firmware_bridge.nmea.sentences import OwnPosition
from skerry.kernels.angles import DEGREE_M, turn_deg
from skerry.kernels.arrays import Array

# The longest that ITU-R M.1371 lets a vessel of either class wait between reports.
UNDER_WAY_KN = 3
UNDER_WAY_REPORT_S, STILL_REPORT_S = 30, 180
REPORTS = 2.1  # One may be lost, and the next a little late.
AIS_STALE_S = 400  # So a ship at anchor is kept for a little longer than that.
AIS_SILENT_S = 200  # With no message for this long, the receiver may have failed.
KEEP_S = 1100  # Enough to look ten minutes ahead in a recording, and still hold the reports before.
THIN_S = 10  # A track needs no more than two reports in this time.
DRIFT = 0.2  # The error of dead reckoning, as a share of the way run.
MAX_VESSELS = 4096


class Fix(NamedTuple):
    """Where something was at a time."""

    latitude: float
    longitude: float
    velocity: complex  # In m/s: north + 1j * east.
    sigma_m: float
    age_s: float = 0  # Since the nearest report, which may be a later one.


class TimeSeries:
    """Rows of numbers in time order, which are forgotten after `keep_s`."""

    def __init__(self, width: int, keep_s: float) -> None:
        self.times_s = array("d")
        self.columns = [array("d") for _ in range(width)]
        self._keep_s = keep_s

    def add(self, time_s: float, *row: float) -> None:
        at = bisect_right(self.times_s, time_s)
        for column, value in zip([self.times_s, *self.columns], [time_s, *row], strict=True):
            column.insert(at, value)
        if self.times_s[0] < time_s - 1.1 * self._keep_s:
            self.drop(0, bisect_right(self.times_s, time_s - self._keep_s))

    def between(self, start_s: float, end_s: float) -> Array:
        """A copy of the times, and then of each column."""
        rows = slice(bisect_left(self.times_s, start_s), bisect_right(self.times_s, end_s))
        return np.array([column[rows] for column in [self.times_s, *self.columns]])

    def drop(self, start: int, stop: int | None = None) -> None:
        for column in [self.times_s, *self.columns]:
            del column[start:stop]


class Track(TimeSeries):
    """The reported positions of one thing."""

    def __init__(self, keep_s: float, stale_s: float, thin_s: float) -> None:
        super().__init__(5, keep_s)
        self._stale_s, self._thin_s = stale_s, thin_s

    def report(self, time_s: float, message: AisPosition | OwnPosition, sigma_m: float = FINE_M) -> None:
        times_s, velocity = self.times_s, 0j
        if times_s and sigma_m > self.columns[-1][-1] and abs(time_s - times_s[-1]) < STILL_REPORT_S:
            return  # A coarse report adds nothing to a fine one.
        if len(times_s) > 1 and times_s[-1] <= time_s < times_s[-2] + self._thin_s:
            self.drop(-1)
        if message.speed_kn is not None and message.course_deg is not None:
            velocity = cmath.rect(message.speed_kn * KNOT_MPS, math.radians(message.course_deg))
        self.add(time_s, message.latitude, message.longitude, velocity.real, velocity.imag, sigma_m)

    def at(self, time_s: float) -> Fix | None:
        """Dead reckoned from the reports before and after, each weighed by its nearness. None if both are stale."""
        after = bisect_right(self.times_s, time_s)
        rows = [
            i
            for i in (after - 1, after)
            if 0 <= i < len(self.times_s) and abs(self.times_s[i] - time_s) < self._stale_s
        ]
        if not rows:
            return None
        first = self._reckoned(rows[0], time_s)
        if len(rows) == 1:
            return first
        last = self._reckoned(after, time_s)
        share = (time_s - self.times_s[after - 1]) / (self.times_s[after] - self.times_s[after - 1])
        return Fix(
            first.latitude + share * (last.latitude - first.latitude),
            _wrapped(first.longitude + share * _wrapped(last.longitude - first.longitude)),
            first.velocity + share * (last.velocity - first.velocity),
            first.sigma_m + share * (last.sigma_m - first.sigma_m),
            min(first.age_s, last.age_s, key=abs),
        )

    def _reckoned(self, row: int, time_s: float) -> Fix:
        latitude, longitude, north_mps, east_mps, sigma_m = [column[row] for column in self.columns]
        velocity = complex(north_mps, east_mps)
        age_s = time_s - self.times_s[row]
        run = velocity * age_s
        east_deg = run.imag / DEGREE_M / math.cos(math.radians(latitude))
        place = latitude + run.real / DEGREE_M, _wrapped(longitude + east_deg)
        return Fix(*place, velocity, sigma_m + DRIFT * abs(run), age_s)


@dataclass
class AisVessel:
    """What a station last said of itself."""

    mmsi: int
    track: Track = field(repr=False)
    station: Station = "class A"
    status: str | None = None
    name: str | None = None
    ship_type: str | None = None
    length_m: float | None = None
    beam_m: float | None = None

    @property
    def is_ship(self) -> bool:
        return self.station in ("class A", "class B")


class Traffic:
    """One thread may tell it messages while another asks. Times are on any one clock, and come roughly in order.

    It can be asked about any time from `keep_s` before its latest message.
    """

    def __init__(self, keep_s: float = KEEP_S) -> None:
        self._keep_s = keep_s
        self._lock = threading.Lock()
        self._vessels: dict[int, AisVessel] = {}  # The one that was heard longest ago is first.
        self._heard: list[list[float]] = []  # The start and end of each span of unbroken reception.
        self._swept_s = -math.inf

    def tell(self, message: object, time_s: float) -> None:
        """A message that is not from AIS is ignored."""
        if not isinstance(message, AisPosition | AisStatic | AisHeard):
            return
        with self._lock:
            if self._heard and time_s - self._heard[-1][1] < AIS_SILENT_S:
                self._heard[-1][1] = max(self._heard[-1][1], time_s)
            else:
                self._heard = [span for span in self._heard if span[1] > time_s - self._keep_s] + [[time_s, time_s]]
            if isinstance(message, AisPosition):
                vessel = self._vessel(message.mmsi)
                vessel.station, vessel.status = message.station, message.status
                vessel.track.report(time_s, message, message.sigma_m)
            elif isinstance(message, AisStatic):
                vars(self._vessel(message.mmsi)).update({k: v for k, v in message._asdict().items() if v is not None})
            self._forget_tracks(time_s)

    def at(self, time_s: float, known: Container[tuple[int, str | None]] = ()) -> list[tuple[AisVessel, Fix]]:
        """Everything that can be placed at this time, unless its MMSI and name are `known`."""
        with self._lock:
            tracked = (v for v in self._vessels.values() if v.track.times_s and (v.mmsi, v.name) not in known)
            return [(vessel, fix) for vessel in tracked if (fix := vessel.track.at(time_s))]

    def reports(self, start_s: float, end_s: float) -> list[tuple[AisVessel, Array]]:
        """Each ship that reported in this time, with the rows of its track."""
        with self._lock:
            ships = (vessel for vessel in self._vessels.values() if vessel.is_ship and vessel.track.times_s)
            return [(ship, rows) for ship in ships if (rows := ship.track.between(start_s, end_s)).size]

    def remembers(self, time_s: float) -> bool:
        with self._lock:
            return not self._heard or time_s >= self._heard[-1][1] - self._keep_s

    def vessel(self, mmsi: int) -> AisVessel | None:
        return self._vessels.get(mmsi)

    def position(self, mmsi: int, time_s: float) -> Fix | None:
        with self._lock:
            return self._vessels[mmsi].track.at(time_s) if mmsi in self._vessels else None

    def listened_s(self, time_s: float) -> float:
        """The length of the unbroken reception that this time falls in. A recording counts on both sides of it."""
        with self._lock:
            spans = (end - start for start, end in self._heard if start - THIN_S <= time_s < end + AIS_SILENT_S)
            return max(spans, default=0)

    def _vessel(self, mmsi: int) -> AisVessel:
        vessel = self._vessels.get(mmsi) or AisVessel(mmsi, Track(self._keep_s, AIS_STALE_S, THIN_S))
        keep_recent(self._vessels, mmsi, vessel, MAX_VESSELS)
        return vessel

    def _forget_tracks(self, time_s: float) -> None:
        """Of ships that have left. Their names are kept, for when they come back."""
        if time_s - self._swept_s > KEEP_S:
            self._swept_s = time_s
            for vessel in self._vessels.values():
                if vessel.track.times_s and vessel.track.times_s[-1] < time_s - self._keep_s - AIS_STALE_S:
                    vessel.track.drop(0)


def would_have_reported(listened_s: float, speed_kn: float | None = None) -> bool:
    """Whether AIS has been heard for as long as a vessel of this speed takes to report. Only then can it be dark."""
    under_way = speed_kn is not None and speed_kn > UNDER_WAY_KN
    return listened_s >= REPORTS * (UNDER_WAY_REPORT_S if under_way else STILL_REPORT_S)


def _wrapped(degrees: float) -> float:
    return degrees if abs(degrees) <= 180 else turn_deg(degrees)
