"""Decides what is a vessel without AIS. A false alarm sends out a boat, so whatever is in doubt is left unsaid.

A thing is dark only if it has shown itself to be a vessel, by moving or by carrying a radar, and AIS has been heard
for as long as such a vessel takes to report, and nothing in AIS fits.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skerry.edge.tracking.ellipse import SIGMAS_95, Ellipse
from skerry.edge.tracking.geodesy import KNOT_MPS, to_global
from skerry.edge.tracking.memory import SiteMemory
from skerry.edge.tracking.sites import HULL_M, Site
from skerry.edge.tracking.surroundings import Situation
from skerry.edge.tracking.traffic import would_have_reported
from skerry.kernels.arrays import Array

SLOWEST_MPS, FASTEST_MPS = 0.75, 26
# How surely a thing must move grows with the chances that still things have had to seem to: see `Movers._sigmas`.
RISK, MOST_LOOKS = 0.06, 200
STILL_MOVING_SIGMAS = 2.5  # Enough for what was moving at the last draw.
RADAR_MOVING_SIGMAS = 4.5
SPEED_SIGMAS = 2.5  # A speed is given when it is this many times its error.
FEWEST_LOOKS = 4  # Any two plots make a rate, and three line up by chance in a crowd.
CONFUSED = 0.25  # A track with more confusion may be hopping from one fixed thing to the next.
LONG_LOOKS, LONG_CONFUSED = 12, 0.65  # A long track may pass by another.
FEWEST_ECHOES = 20
CROWD_M, CROWD = 300, 2  # And so may one with this many neighbours that lie still.
CLUTTER_M, CLUTTER = 1200, 3  # Among these, stray echoes can lead a track along a coast,
STEADY = 0.6  # so it must have a firm plot in this share of its looks.
# An alarm waits until a thing has kept moving for so many looks and so long, and among clutter until it has run so far.
PATIENCE_LOOKS, PATIENCE_S, CLUTTER_RUN_M = 8, 25, 250
OTHER_WAY_MPS = 0.7  # One sigma between a ship's velocity and its last report.
UNSEEN_S = 7  # The most of a gap between looks that counts towards a run.
RUN_M = 400  # What has run this far off the land is a vessel, wherever it goes next.
MATCH_SIGMAS = 3
PASSING_SIGMAS = 2  # What goes another way than an AIS vessel, but is nearer, may be a second track of its hull.
FITS_SIGMAS = 4.5  # An AIS vessel this near may be the thing, though it is not sure enough to be named.
SURE_M = 300  # What is placed more vaguely than this teaches nothing about what is fixed.


class Things(NamedTuple):
    """Arrays of contacts, or one contact or radar. Positions are from the receiver, and velocities over the ground."""

    position: Any
    errors: Ellipse
    velocity: Any
    speed_errors: Ellipse
    moving_sigmas: Any = RADAR_MOVING_SIGMAS

    def one(self, row: int) -> "Things":
        errors, speed_errors = (
            Ellipse(e.size.item(row), e.stretch.item(row)) for e in (self.errors, self.speed_errors)
        )
        return Things(self.position.item(row), errors, self.velocity.item(row), speed_errors, self.moving_sigmas[row])

    @property
    def moving(self) -> Any:
        sure, speed_mps = self.speed_errors.squared_sigmas(self.velocity) > self.moving_sigmas**2, abs(self.velocity)
        return sure & (speed_mps > SLOWEST_MPS) & (speed_mps < FASTEST_MPS)

    @property
    def has_speed(self) -> Any:
        return self.moving & (abs(self.velocity) > SPEED_SIGMAS * self.speed_errors.major)

    @property
    def still(self) -> Any:
        """Surely so, and at a sure place."""
        slow = abs(self.velocity) + self.speed_errors.major < 2 * SLOWEST_MPS
        return slow & np.logical_not(self.moving) & (SIGMAS_95 * self.errors.major < SURE_M)

    def squared_sigmas(self, sites: Sequence[Site]) -> Any:
        """From each thing to each site."""
        at, sigma_m = np.array([site.position for site in sites], complex), np.array([site.sigma_m for site in sites])
        return self.errors.squared_sigmas_to_each(self.position, at, HULL_M + sigma_m)

    def go_otherwise(self, velocities: Array) -> Any:
        """For each thing and each velocity, whether they clearly differ."""
        return self.speed_errors.squared_sigmas_to_each(self.velocity, velocities, OTHER_WAY_MPS) > MATCH_SIGMAS**2


class Evidence(NamedTuple):
    """What each contact's tracks are worth."""

    looks: Array
    firm_looks: Array
    is_clear: Array  # One of them surely follows one scatterer, so that its rate is that scatterer's.
    is_steady: Array  # One of them is heard firmly in most looks.


class Run(NamedTuple):
    """An unbroken period of moving, with no AIS. Only firm looks in open water lengthen it."""

    looks: int  # The contact's firm looks in all,
    heard_s: float  # and when it had the last.
    counted_looks: int = 0
    counted_s: float = 0
    way: complex = 0

    def followed(self, looks: int, velocity: complex, time_s: float, is_afloat: bool) -> "Run":
        """A track can hop along a coast or a row of turbines for a minute, so its way over those counts for nothing."""
        if looks == self.looks:
            return self
        if not is_afloat:
            return self._replace(looks=looks, heard_s=time_s)
        step_s = time_s - self.heard_s
        way = self.way + velocity * min(step_s, UNSEEN_S)
        return Run(looks, time_s, self.counted_looks + looks - self.looks, self.counted_s + step_s, way)

    @property
    def has_lasted(self) -> bool:
        return self.counted_looks >= PATIENCE_LOOKS and self.counted_s >= PATIENCE_S

    @property
    def is_proof(self) -> bool:
        return self.has_lasted and abs(self.way) > RUN_M


class Verdicts(NamedTuple):
    things: Things  # With how surely each must move.
    moving: Array
    is_vessel: Array


class Movers:
    """Follows which contacts keep moving, for that is how they show themselves to be vessels."""

    def __init__(self, memory: SiteMemory) -> None:
        self._memory = memory
        self._runs: dict[int, Run] = {}

    def judge(
        self,
        numbers: list[int],
        things: Things,
        evidence: Evidence,
        unexplained: Array,
        situation: Situation,
        time_s: float,
        hurry: bool,
    ) -> Verdicts:
        """With `hurry`, a short recording has ended, so waiting is of no use."""
        apart_m = np.abs(things.position[:, None] - things.position[unexplained])
        neighbours = np.count_nonzero(apart_m < CLUTTER_M, axis=1) - unexplained
        alone = unexplained & (neighbours == 0)
        chances = np.where(alone, alone.sum(), unexplained.sum())
        things = things._replace(moving_sigmas=self._sigmas(numbers, evidence.looks, chances))
        # A track that is alone has nothing fixed to hop to, however confused it is.
        moving = things.moving & (evidence.is_clear | (alone & evidence.is_steady))
        moving &= evidence.is_steady | (neighbours < CLUTTER)

        earlier, self._runs = self._runs, {}
        is_vessel = np.zeros(len(numbers), bool)
        # A run ends with a match in AIS, or a ship would hand its proof to any turbine that its number passed to.
        for row in np.flatnonzero(unexplained).tolist():
            run = earlier.get(numbers[row])
            if not (run or moving[row]):
                continue
            thing, looks = things.one(row), int(evidence.firm_looks[row])
            is_landed = is_on_land(thing, situation)
            is_afloat = not (is_landed or _is_fixed(thing, situation, self._memory))
            if moving[row] and not is_landed:
                run = (run or Run(looks, time_s)).followed(looks, thing.velocity, time_s, is_afloat)
            elif not (run and run.is_proof):
                continue
            self._runs[numbers[row]] = run
            if run.is_proof:
                is_vessel[row] = moving[row] or is_afloat
            else:
                unmoving_m = apart_m[row, ~moving[unexplained]]
                # What confuses a track that seems alone may be clutter that is too near the baseline to be placed.
                in_clutter = np.count_nonzero(unmoving_m < CLUTTER_M) >= CLUTTER or not evidence.is_clear[row]
                has_shown = hurry or (run.has_lasted and (not in_clutter or abs(run.way) > CLUTTER_RUN_M))
                is_vessel[row] = has_shown and is_afloat and np.count_nonzero(unmoving_m < CROWD_M) < CROWD
        return Verdicts(things, moving, is_vessel)

    def _sigmas(self, numbers: list[int], looks: Array, chances: Array) -> Array:
        """How surely each must move: 3.3 for two things in a short recording, and 5 for a wind farm watched all day."""
        sigmas = np.sqrt(2 * np.log(np.maximum(chances, 2) * looks.clip(FEWEST_LOOKS, MOST_LOOKS) / RISK))
        return np.where([number in self._runs for number in numbers], STILL_MOVING_SIGMAS, sigmas)


def is_on_land(thing: Things, situation: Situation, most_m: float = SURE_M) -> bool:
    """On the land that was given, or within its own error of it, up to `most_m`."""
    if not (situation.origin and situation.land):
        return False
    within_m = min(SIGMAS_95 * thing.errors.major, most_m)
    return situation.land.holds(*to_global(situation.origin, thing.position), within_m)


def _is_fixed(thing: Things, situation: Situation, memory: SiteMemory) -> bool:
    """Where something has long lain still."""
    return bool(situation.origin and memory.is_fixed(*to_global(situation.origin, thing.position)))


def is_overdue(thing: Things, situation: Situation) -> bool:
    """Whether it would have been heard on AIS by now, at the least speed that it may have."""
    least_mps = abs(thing.velocity) - thing.speed_errors.major
    return would_have_reported(situation.listened_s, least_mps / KNOT_MPS if thing.moving else None)
