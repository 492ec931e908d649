"""What is known without the radar receiver: where it is, which way it points, and what is about."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from skerry.edge.reports import Vessel
from skerry.edge.tracking.geodesy import KNOT_MPS, to_local
from skerry.edge.tracking.land import Land
from skerry.edge.tracking.sites import HORIZON_M, NEAREST_M, Site
from skerry.edge.tracking.traffic import KEEP_S, AisVessel, Fix, TimeSeries, Track, Traffic
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.errors import option
from skerry.firmware_bridge.nmea.ais import NEAR_M
from skerry.firmware_bridge.nmea.reader import COMPARABLE_S, HEADING_STALE_S, POSITION_STALE_S, Heading, Navigation
from skerry.firmware_bridge.nmea.sentences import OwnPosition
from skerry.firmware_bridge.tables.site_list import Place, position_of, read_places
from skerry.kernels.angles import bearing_of, rounded_bearing, turn_deg
from skerry.kernels.arrays import Array, Pulses

SHIPS_REPEAT_S = 60  # The ships in AIS are told of this often.


@dataclass(frozen=True)
class Situation:
    """The surroundings at one moment."""

    sites: Sequence[Site] = ()  # Where radars may be.
    vessels: Sequence[Site] = ()  # All in AIS that has a body.
    origin: tuple[float, float] | None = None
    velocity: complex = 0  # The receiver's own.
    listened_s: float = 0  # How long AIS has been heard without a break.
    heading_sigma_deg: float = 0
    land: Land | None = None


class Surroundings:
    """Some threads may tell it messages while others ask. Times are on any one clock.

    It answers for any time in the last `keep_s`, from the messages on both sides of that time.
    """

    def __init__(
        self,
        emitters: Sequence[Site] = (),
        places: Sequence[Place] = (),
        position: tuple[float, float] | None = None,
        keep_s: float = KEEP_S,
        land: Land | None = None,
    ) -> None:
        self.traffic, self.moored = Traffic(keep_s), position
        self.has_compass = False  # And so the receiver's bearings are from the bow.
        self._emitters, self._places, self._land = emitters, places, land
        self._lock = threading.Lock()
        self._own = Track(keep_s, POSITION_STALE_S, thin_s=1)
        self._headings = TimeSeries(2, KEEP_S)  # Unwrapped, to be interpolated through north, with their sigmas.
        self._compass = ""

    def tell(self, message: Navigation, time_s: float) -> None:
        self.traffic.tell(message, time_s)
        with self._lock:
            if isinstance(message, OwnPosition):
                self._own.report(time_s, message)
            elif isinstance(message, Heading):
                self.has_compass = True
                if message.true_deg is not None:
                    self._add_heading(message.true_deg, message.sigma_deg, message.source, time_s)

    def steer(self, pulses: Pulses, times_s: Array) -> Array:
        """Add the heading at these times to the bearings, in place. Return which of them are now true ones.

        The others get the nearest heading, so that the sorter sees no jump, but they must not be shown or plotted.
        """
        with self._lock:
            all_s = self._headings.times_s
            rows = slice(max(bisect_left(all_s, times_s[0]) - 1, 0), bisect_right(all_s, times_s[-1]) + 1)
            known_s, known_deg = np.array(all_s[rows]), np.array(self._headings.columns[0][rows])
        if not len(known_s):
            return np.full(len(pulses), not self.has_compass)
        pulses["doa_deg"] = (pulses["doa_deg"] + np.interp(times_s, known_s, known_deg)) % 360
        # A heading holds until it is stale. It says as much of the time before it as of the time after.
        nearest = np.searchsorted((known_s[1:] + known_s[:-1]) / 2, times_s)
        return np.asarray(np.abs(known_s[nearest] - times_s) <= HEADING_STALE_S)

    def own(self, time_s: float) -> Fix | None:
        """Where the receiver is."""
        with self._lock:
            return self._own.at(time_s) or (Fix(*self.moored, 0, 0) if self.moored else None)

    def at(self, time_s: float) -> Situation:
        if not (own := self.own(time_s)):
            return Situation(self._emitters, heading_sigma_deg=self._heading_sigma_deg(time_s))
        sites = [
            Site(place.name, at, -own.velocity, is_listed=True)
            for place, at in zip(self._places, _offsets(own, self._places), strict=True)
            if NEAREST_M < abs(at) < HORIZON_M
        ]
        vessels = []
        for vessel, fix, at in _near(own, self.traffic.at(time_s)):
            name = vessel.name or str(vessel.mmsi)
            vessels.append(Site(name, at, fix.velocity - own.velocity, fix.sigma_m, vessel.mmsi))
            sites += vessels[-1:] * vessel.is_ship
        listened_s, sigma_deg = self.traffic.listened_s(time_s), self._heading_sigma_deg(time_s)
        return Situation([*self._emitters, *sites], vessels, own[:2], own.velocity, listened_s, sigma_deg, self._land)

    def ships(self, time_s: float, told: Container[tuple[int, str | None]] = ()) -> list[Vessel]:
        """What AIS says of the vessels of `at`, apart from those whose MMSI and name have been `told`."""
        heard = self.traffic.at(time_s, told)
        return [_told(*each) for each in _near(own, heard)] if heard and (own := self.own(time_s)) else []

    def ship(self, mmsi: int, time_s: float) -> Vessel | None:
        """What `ships` would say of this one alone."""
        own, vessel, fix = self.own(time_s), self.traffic.vessel(mmsi), self.traffic.position(mmsi, time_s)
        return next((_told(*each) for each in _near(own, [(vessel, fix)])), None) if own and vessel and fix else None

    def _heading_sigma_deg(self, time_s: float) -> float:
        with self._lock:
            times_s, sigmas_deg = self._headings.times_s, self._headings.columns[1]
            return sigmas_deg[max(bisect_right(times_s, time_s) - 1, 0)] if times_s else 0

    def _add_heading(self, true_deg: float, sigma_deg: float, source: str, time_s: float) -> None:
        if source != self._compass:  # A lesser compass that happened to speak first must not be blended in.
            self._compass = source
            self._headings.drop(bisect_left(self._headings.times_s, time_s - COMPARABLE_S))
        last_deg = self._headings.columns[0][-1] if self._headings.times_s else true_deg
        self._headings.add(time_s, last_deg + turn_deg(true_deg - last_deg), sigma_deg)


def _offsets(own: Fix, places: Sequence[Place | Fix]) -> list[complex]:
    latitudes, longitudes = [place.latitude for place in places], [place.longitude for place in places]
    return to_local(own[:2], np.array(latitudes), np.array(longitudes)).tolist() if places else []


def _near(own: Fix, heard: Sequence[tuple[AisVessel, Fix]]) -> list[tuple[AisVessel, Fix, complex]]:
    placed = zip(heard, _offsets(own, [fix for _, fix in heard]), strict=True)
    return [(vessel, fix, at) for (vessel, fix), at in placed if NEAREST_M < abs(at) < NEAR_M]


def _told(vessel: AisVessel, fix: Fix, at: complex) -> Vessel:
    place = round(fix.latitude, 6), round(fix.longitude, 6), round(at.imag, 1), round(at.real, 1)
    ship = Vessel(vessel.mmsi, *place, vessel.name, vessel.ship_type, age_s=round(fix.age_s, 1))
    if vessel.station in ("aircraft", "aid", "base"):
        ship.station = vessel.station
    if fix.velocity:
        ship.course_deg = rounded_bearing(bearing_of(fix.velocity), 1)
        ship.speed_kn = round(abs(fix.velocity) / KNOT_MPS, 1)
    return ship


def surroundings_of(
    emitters: Sequence[str],
    sites: str | None,
    position: str | None,
    has_nmea: bool,
    land: str | None = None,
    keep_s: float = KEEP_S,
) -> Surroundings:
    """From the options as users give them."""
    if (sites or land) and not (position or has_nmea):
        needy = option("sites" if sites else "land")
        raise SkerryError(f"{needy} needs the receiver's position; give {option('position')} or {option('nmea')}")
    known = [Site.at(*_pair(text, option("emitter"), "RANGE_M,BEARING_DEG, as in 8000,50")) for text in emitters]
    moored = None
    if position:
        latitude, longitude = _pair(position, option("position"), "LAT,LON in decimal degrees, as in 60.39,-1.14")
        moored = position_of(str(latitude), str(longitude), option("position"))
    return Surroundings(
        known, read_places(sites) if sites else (), moored, land=Land(land) if land else None, keep_s=keep_s
    )


def _pair(text: str, name: str, form: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.split(","))
    except ValueError:
        raise SkerryError(f"{name} takes {form}, and not {text!r}") from None
    return first, second
