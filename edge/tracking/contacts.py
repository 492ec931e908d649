"""Makes numbered contacts of all the radars' tracks."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from skerry.edge.reports import Contact
from skerry.edge.tracking import dark
from skerry.edge.tracking.dark import Things
from skerry.edge.tracking.ellipse import SIGMAS_95, Ellipse
from skerry.edge.tracking.geodesy import KNOT_MPS, to_global
from skerry.edge.tracking.memory import SiteMemory
from skerry.edge.tracking.radars import Baseline, TrackedRadar
from skerry.edge.tracking.sites import SHIP_HORIZON_M
from skerry.edge.tracking.surroundings import Situation
from skerry.kernels.arrays import Array
from skerry.kernels.radar.echoes import BEARING, DELAY
from skerry.kernels.tracking.scatterers import join, pair_off, place

MAX_CONTACTS = 512
NOTHING = np.array(None)
STILL_EVERY_S = 60  # What lies still is noted this often.


class RadarView(NamedTuple):
    """One radar's track of a scatterer."""

    emitter: int
    swing_deg: float  # One sigma of the bias that is left in it.
    may_be_mixed: bool
    track: int
    contact: int
    echoes: float
    looks: int
    firm_looks: int
    steadiness: float
    confusion: float
    value: list[float]


class ContactList:
    def __init__(self, memory: SiteMemory) -> None:
        self.contacts: dict[int, Contact] = {}
        self.unmoving = np.zeros(0, complex)  # Where those lie that are neither on AIS nor seen to move.
        self._memory = memory
        self._movers = dark.Movers(memory)
        self._last_number = 0
        self._noted_s = np.nan

    def draw(
        self,
        radars: Mapping[int, TrackedRadar],
        baselines: Mapping[int, Baseline],
        situation: Situation,
        time_s: float,
        hurry: bool,
    ) -> list[Contact]:
        """Bring `contacts` up to date. Return those that have just been lost. `hurry` is as for `Movers`."""
        fixes = []
        placed: list[RadarView] = []
        unplaced: list[RadarView] = []
        for emitter, radar in radars.items():
            if len(believed := radar.believed) and (baseline := baselines.get(emitter)):
                own, shown = place(radar.now, believed, baseline, abs(situation.velocity), SHIP_HORIZON_M)
                fixes.append(own)
                placed += _sightings(emitter, radar, shown, baseline.bearing_sigma_deg[0])
            elif radar.has_bearings:
                unplaced += _sightings(emitter, radar, believed, 0)

        joined, owners = join(fixes)
        groups: list[list[RadarView]] = [[] for _ in joined]
        for sighting, owner in zip(placed, owners, strict=True):
            groups[owner].append(sighting)
        groups += [[alone] for alone in unplaced]
        numbers: dict[int, int] = {}  # For each contact, its group.
        for index in sorted(range(len(groups)), key=lambda index: -_echoes(groups[index]))[:MAX_CONTACTS]:
            number = self._number(groups[index], numbers)
            numbers[number] = index
            for sighting in groups[index]:
                radars[sighting.emitter].echoes.tracks["contact"][sighting.track] = number

        fixed = {number: index for number, index in numbers.items() if index < len(joined)}
        details = self._details(
            {n: groups[i] for n, i in fixed.items()}, joined[list(fixed.values())], situation, time_s, hurry
        )
        earlier = self.contacts
        self.contacts = {n: _contact(n, time_s, groups[i], details.get(n, {}), radars) for n, i in numbers.items()}
        alive = {number for radar in radars.values() for number in radar.now["contact"].tolist()}
        return [replace(c, status="lost", withdrawn=n in alive) for n, c in earlier.items() if n not in numbers]

    def _number(self, group: list[RadarView], taken: Mapping[int, int]) -> int:
        """The oldest that any of its tracks has had, unless a stronger contact has that already."""
        free = [sighting.contact for sighting in group if sighting.contact and sighting.contact not in taken]
        self._last_number += not free
        return min(free, default=self._last_number)

    def _details(
        self, groups: Mapping[int, list[RadarView]], fixes: Array, situation: Situation, time_s: float, hurry: bool
    ) -> dict[int, dict[str, Any]]:
        """The fields of each Contact that need a position."""
        things = _things(fixes, list(groups.values()), situation.velocity)
        evidence = _evidence(list(groups.values()))
        partners, unexplained = _match(things, evidence.is_steady, situation)
        things, moving, is_vessel = self._movers.judge(
            list(groups), things, evidence, unexplained, situation, time_s, hurry
        )
        position, errors, velocity = things.position, things.errors, things.velocity
        has_speed = things.has_speed & (moving | (partners >= 0))
        columns = {
            "bearing_deg": np.round(np.angle(position, deg=True) % 360, 2).clip(max=359.99),
            "east_m": position.imag.round(1),
            "north_m": position.real.round(1),
            "major_m": np.round(SIGMAS_95 * errors.major, 1),
            "minor_m": np.round(SIGMAS_95 * errors.minor, 1),
            "major_deg": errors.major_deg.round(2),
            "course_deg": np.where(has_speed, np.round(np.angle(velocity, deg=True) % 360, 1).clip(max=359.9), NOTHING),
            "speed_kn": np.where(has_speed, np.round(np.abs(velocity) / KNOT_MPS, 1), NOTHING),
        }
        columns["mmsi"] = np.array([*(vessel.mmsi for vessel in situation.vessels), None], object)[partners]
        columns["dark"] = np.where(partners >= 0, False, NOTHING)
        self.unmoving = position[unexplained & ~moving]
        for row in np.flatnonzero(is_vessel).tolist():
            columns["dark"][row] = dark.is_overdue(things.one(row), situation) or None
        if situation.origin:
            places = np.round(to_global(situation.origin, position), 6)
            columns["latitude"], columns["longitude"] = places
            if not 0 <= time_s - self._noted_s < STILL_EVERY_S:
                self._memory.saw_still(places[:, unexplained & things.still & ~is_vessel].T.tolist(), STILL_EVERY_S)
                self._noted_s = time_s
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return {number: dict(zip(columns, row, strict=True)) for number, row in zip(groups, rows, strict=True)}


def _sightings(emitter: int, radar: TrackedRadar, indices: Array, swing_deg: float) -> Iterator[RadarView]:
    columns = indices, *(radar.now[name][indices] for name in RadarView._fields[4:])
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return (RadarView(emitter, swing_deg, radar.may_be_mixed, *row) for row in rows)


def _evidence(groups: list[list[RadarView]]) -> dark.Evidence:
    owner = np.repeat(np.arange(len(groups)), np.array([len(group) for group in groups], int))
    rows = [(s.may_be_mixed, s.echoes, s.looks, s.firm_looks, s.steadiness, s.confusion) for g in groups for s in g]
    mixed, echoes, looks, firm_looks, steadiness, confusion = np.array(rows).reshape(-1, 6).T
    enough = (looks >= dark.FEWEST_LOOKS) & (echoes >= dark.FEWEST_ECHOES)
    # Two radars would not put the ghosts of their mixed pulses in one place.
    enough &= (mixed == 0) | (np.bincount(owner)[owner] > 1)
    clear = enough & (confusion < np.where(firm_looks < dark.LONG_LOOKS, dark.CONFUSED, dark.LONG_CONFUSED))
    steady = enough & (steadiness > dark.STEADY)
    sums = [np.bincount(owner, each, len(groups)) for each in (looks, firm_looks, clear, steady)]
    return dark.Evidence(sums[0], sums[1], sums[2] > 0, sums[3] > 0)


def _echoes(group: list[RadarView]) -> int:
    return int(sum(sighting.echoes for sighting in group))


def _things(fixes: Array, groups: list[list[RadarView]], own_velocity: complex) -> Things:
    position = fixes["value"][:, 0]
    errors, speed_errors = (Ellipse(fixes["size"][:, i], fixes["stretch"][:, i]) for i in (0, 1))
    # Several radars share one receiver's bias, so that part of the error does not shrink when they are joined.
    shared_deg = [min(sighting.swing_deg for sighting in group) * (1 - 1 / len(group)) ** 0.5 for group in groups]
    swing = Ellipse.along(1j * position * np.radians(shared_deg))
    errors = Ellipse(errors.size + swing.size, errors.stretch + swing.stretch)
    return Things(position, errors, fixes["value"][:, 1] + own_velocity, speed_errors)


def _match(things: Things, is_steady: Array, situation: Situation) -> tuple[Array, Array]:
    """For each thing the index of its AIS vessel or -1, and whether nothing in AIS even fits it."""
    distance = things.squared_sigmas(situation.vessels)
    otherwise = things.go_otherwise(np.array([vessel.velocity for vessel in situation.vessels]) + situation.velocity)
    partners = pair_off(distance + otherwise * dark.MATCH_SIGMAS**2 / 2, dark.MATCH_SIGMAS**2)
    # A vessel that is another contact must be nearer to fit a thing that steadily goes another way.
    is_paired = np.bincount(partners + 1, minlength=len(situation.vessels) + 1)[1:] > 0
    passes = otherwise & is_steady[:, None] & is_paired
    fits = distance < np.where(passes, dark.PASSING_SIGMAS, dark.FITS_SIGMAS) ** 2
    return partners, (partners < 0) & ~fits.any(axis=1)


def _contact(
    number: int, time_s: float, group: list[RadarView], details: dict[str, Any], radars: Mapping[int, TrackedRadar]
) -> Contact:
    best = max(group, key=lambda sighting: sighting.echoes)
    bearing_deg = round((best.value[BEARING] - radars[best.emitter].bias.deg) % 360, 2) % 360
    measured: dict[str, Any] = {"bearing_deg": bearing_deg, "delay_us": round(best.value[DELAY], 3)}
    return Contact(number, "held", round(time_s, 3), best.emitter, _echoes(group), **(measured | details))
