"""All that is known of one radar: its looks and tracks, its range, what carries it, and so where it puts its echoes."""

import math
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skerry.edge.radar.looks import Looks, Plots
from skerry.edge.radar.scan import SLOWEST_S, is_same_speed
from skerry.edge.tracking.carriers import Bias, Range, find_carrier
from skerry.edge.tracking.memory import SiteMemory
from skerry.edge.tracking.sites import SHIP_HORIZON_M, Site
from skerry.edge.tracking.surroundings import Situation
from skerry.kernels.angles import turn_deg
from skerry.kernels.radar.echoes import BEARING, LAG, UNKNOWN
from skerry.kernels.tracking.scatterers import LAG_BY_TURN, SPEED_MPS, USUAL_RANGE_M, EchoTracks, Ranging

FEWEST_PULSES = 30  # The sorter may give a radar a second number for fewer.
OWN_M = 80  # A radar no further off is on the receiver's own ship.
OWN_SIGMA_M = 15
VAGUEST_RANGE = 0.15  # A range whose sigma is a larger share of it is not used.
NEW_S, IDENTIFY_S = 20, 15  # A radar is weighed at every draw while it is new, and then this often.
LESSON_S = 60  # One radar teaches the bias no more often,
LESSON_DEG = 0.5  # and only when it shows it this well.
JUMP_DEG = 6
RIPPLE_DEG = 0.12  # One sigma of what a good receiver's error changes by between two bearings.
STEP_S = 6  # The error that coarse steps leave in a bearing can come and go in this time.
COMPASS_S = 30  # And a compass's own.
MIXING_DEG, MIXING_S = 15, 6  # Sisters that are heard this near in bearing and time may be given each other's pulses.
PULL = 0.5  # Echoes near the baseline can pull a radar's bearing by this many sigmas, which matters until lags are had.


class Baseline(NamedTuple):
    """Where a radar is taken to be, from the receiver. Each pair is a value and its rate."""

    range_m: tuple[float, float]
    range_sigma_m: tuple[float, float]
    bearing_deg: tuple[float, float]  # True, so with the receiver's bias taken out.
    bearing_sigma_deg: tuple[float, float]
    is_measured: bool  # The bearing is the receiver's own, and shares the errors of the direct path.


class TrackedRadar:
    def __init__(self, now_s: float) -> None:
        self.looks, self.echoes = Looks(), EchoTracks()
        self.first_s = self.heard_s = self.followed_s = now_s
        self.site: Site | None = None  # What it has been shown to be on,
        self.given: Site | None = None  # or else the position that the user gave on its bearing.
        self.likely: int | None = None
        self.bias = Bias()
        self.ranged: Range | None = None
        self.has_bearings = True
        self.may_be_mixed = False  # With a sister, so that its ranges and delays may be wrong.
        self.way = 0j  # What it had been seen to run, at `followed_s`.
        self.unexplained_s = math.inf  # Since when it has had all the marks of a dark ship.
        self.noted_s = math.nan  # When it was last noted as lying still.
        # The tracks at the last `advance`, with every error of their bearings counted in, and those believed.
        self.now, self.believed = self.echoes.tracks, np.zeros(0, int)
        self._ranging = Ranging(RIPPLE_DEG)
        self._period_s: float | None = None  # By which the lags in `_ranging` were reckoned.
        self._estimate: Range | None = None
        self._is_fresh = False
        self._step_error_deg = 0.0
        self._identified_s = self._taught_s = -math.inf

    @property
    def is_shown(self) -> bool:
        return bool(len(self.echoes)) and self.looks.scan.direct_pulses >= FEWEST_PULSES

    @property
    def is_own(self) -> bool | None:
        if self.site or not self.ranged:
            return False if self.site or self.given else None
        range_m, sigma_m = self.ranged.range_m, self.ranged.sigma_m
        if range_m > OWN_M + 3 * sigma_m:
            return False
        return True if range_m < OWN_M + sigma_m and sigma_m < OWN_M else None

    def take(self, looks: Iterable[Plots]) -> None:
        for look in looks:
            self.echoes.forget(look.plots["time_s"][0])
            if self._has_jumped(look):
                self.echoes, self._ranging, self.site, self.way = EchoTracks(), Ranging(RIPPLE_DEG), None, 0j
            if look.turning:
                self._follow_scan()
            if len(look.plots) > 1 or not len(self.echoes) or look.step_error_deg == math.inf:
                self.has_bearings = look.step_error_deg < math.inf
                self._step_error_deg += (look.step_error_deg - self._step_error_deg) / 2 if self.has_bearings else 0
                if self.has_bearings and not len(self.echoes):
                    self._step_error_deg = look.step_error_deg
            if not len(self.echoes) and abs(look.swing_deg_s) > 0.5:  # Only a radar close by swings so.
                self.echoes.emitter_range_m = math.degrees(SPEED_MPS / abs(look.swing_deg_s))
            numbers = self.echoes.update(look.plots, look.sigma, look.turning, look.step_error_deg > 0)
            self._ranging.add(look.plots, numbers, look.step_error_deg, look.swing_deg_s)
            self._is_fresh = True

    def _follow_scan(self) -> None:
        """A change of speed is noticed some turns late. Their lags are wrong, and so is any range made from them."""
        period_s = self.looks.scan.period_s or self._period_s
        if period_s and self._period_s and not is_same_speed(period_s, self._period_s):
            self._ranging = Ranging(RIPPLE_DEG)
        self._period_s = period_s

    def _has_jumped(self, look: Plots) -> bool:
        """Whether its number has passed to a radar on another bearing."""
        if not len(tracks := self.echoes.tracks):
            return False
        step_s = look.plots["time_s"][0] - tracks["time_s"][0]
        off_deg = turn_deg(look.plots["value"][0, BEARING] - tracks["value"][0, BEARING])
        swing_deg_s = max(abs(look.swing_deg_s), abs(tracks["rate"][0, BEARING]))
        return bool(abs(off_deg) > JUMP_DEG + 2 * look.sigma[BEARING] + 2 * swing_deg_s * step_s)

    def advance(self, time_s: float) -> None:
        self.now, self.believed = self.echoes.at(time_s, SLOWEST_S)
        now = self.now
        if self._is_fresh:
            fields = self._ranging.estimate(now["number"][self.believed])
            self._estimate, self._is_fresh = Range(*fields) if fields else None, False
        ranged = self._estimate and self._estimate.at(time_s)
        sound = (
            ranged and ranged.sigma_m < max(VAGUEST_RANGE * ranged.range_m, OWN_M) and ranged.range_m < SHIP_HORIZON_M
        )
        self.ranged = ranged if sound else None
        step_deg = self._step_error_deg
        ripple_deg = ranged.ripple_deg if ranged else math.hypot(step_deg, RIPPLE_DEG * bool(self.echoes.turns))
        now["variance"][1:, BEARING] += ripple_deg**2 if self.has_bearings else UNKNOWN
        now["rate_variance"][:, BEARING] += (step_deg / STEP_S) ** 2
        now["rate_variance"][1:, BEARING] += 0 if self.has_bearings else UNKNOWN
        if self.is_own:  # The receiver is in the near field of its beam, so lags are not sharp.
            now["variance"][:, LAG] = UNKNOWN

    def identify(self, situation: Situation, memory: SiteMemory, time_s: float, is_last: bool) -> None:
        """Follow what carries it, and now and then weigh that afresh."""
        before = self.site
        if before:
            self.site = next((s for s in situation.sites if (s.mmsi or s.name) == (before.mmsi or before.name)), None)
        is_due = is_last or time_s - self.first_s < NEW_S or abs(time_s - self._identified_s) >= IDENTIFY_S
        if not self.has_bearings or not (is_due or (before and not self.site)):
            return
        self._identified_s = time_s
        sites = () if self.is_own else situation.sites
        known = memory.bias
        known = Bias(known.deg, math.hypot(known.sigma_deg, self._step_error_deg, situation.heading_sigma_deg))
        self.site, self.bias = find_carrier(
            self.now, self.believed, self.ranged, sites, situation.vessels, known, before
        )
        if self.bias.sigma_deg < LESSON_DEG * (1 if self.site else 0.5) and abs(time_s - self._taught_s) >= LESSON_S:
            self._taught_s = time_s
            memory.learn_bias(Bias(self.bias.deg, math.hypot(self.bias.sigma_deg, self._step_error_deg)))
        signature, scan_s = self.looks.signature, self.looks.scan.period_s
        if signature and scan_s and self.site and self.site.mmsi:
            memory.learn_radar(self.site.mmsi, signature, scan_s)
        self.likely = memory.likely(signature, scan_s) if signature and scan_s and not self.site else None
        owner = next((vessel for vessel in situation.vessels if vessel.mmsi == self.likely), None)
        if owner and abs(turn_deg(self.now["value"][0, BEARING] - owner.bearing_deg)) > MIXING_DEG:
            self.likely = None  # That ship is elsewhere, so this is a sister of its radar.

    def baseline(self, situation: Situation) -> Baseline | None:
        """Where it is, if that is known. This settles `now`, so it is called once after each `advance`."""
        direct, site = self.now[0], self.site or self.given
        if site:
            range_m, motion = abs(site.position), site.velocity / site.position
            self._settle_direct(site)
            if site.mmsi and not situation.heading_sigma_deg:  # Its own report is surer than the receiver.
                direct["rate"][BEARING], direct["rate_variance"][BEARING] = math.degrees(motion.imag), 0
            sigma_m = site.sigma_m, 0.1 * bool(site.mmsi)
            bearing_deg = site.bearing_deg, math.degrees(motion.imag)
            sigma_deg = math.degrees(sigma_m[0] / range_m), math.degrees(sigma_m[1] / range_m)
            found = Baseline((range_m, motion.real * range_m), sigma_m, bearing_deg, sigma_deg, False)
        elif ranged := self.ranged:
            ranges_m, sigma_m = (ranged.range_m, ranged.opening_mps), (ranged.sigma_m, ranged.opening_sigma_mps)
            if self.is_own:
                ranges_m, sigma_m = (min(max(ranged.range_m, 1), OWN_M), 0), (OWN_SIGMA_M, 0)
            bearing_deg = float(direct["value"][BEARING] - self.bias.deg), float(direct["rate"][BEARING])
            sigma_deg = self.bias.sigma_deg, situation.heading_sigma_deg / COMPASS_S
            found = Baseline(ranges_m, sigma_m, bearing_deg, sigma_deg, True)
        else:
            self.echoes.emitter_range_m = min(self.echoes.emitter_range_m, USUAL_RANGE_M)
            return None
        self.echoes.emitter_range_m = found.range_m[0]
        return found

    def _settle_direct(self, site: Site) -> None:
        """The direct path's misfit with its site is the bias, unless it is so small that echoes may have caused it."""
        direct = self.now[0]
        direct["variance"][BEARING] += self._step_error_deg**2
        misfit_deg = float(turn_deg(direct["value"][BEARING] - site.bearing_deg))
        pull_deg = PULL * self.echoes.sigma[BEARING] * (self.echoes.turns < LAG_BY_TURN)
        direct["variance"][BEARING] += min(abs(misfit_deg), pull_deg) ** 2
        if abs(misfit_deg) < pull_deg:
            direct["value"][BEARING] -= misfit_deg
            misfit_deg = 0
        self.bias = Bias(misfit_deg, self.bias.sigma_deg)


def mark_sisters(radars: Iterable[TrackedRadar]) -> None:
    signed = []
    for radar in radars:
        radar.may_be_mixed = False
        if signature := radar.looks.signature:
            signed.append((radar, signature))
    for (one, signature), (other, others) in combinations(signed, 2):
        together = signature.is_like(others) and abs(one.heard_s - other.heard_s) < MIXING_S
        if together and abs(turn_deg(one.now["value"][0, BEARING] - other.now["value"][0, BEARING])) < MIXING_DEG:
            one.may_be_mixed = other.may_be_mixed = True
