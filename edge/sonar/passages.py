"""Parts the time in which vessels are heard into passages, one for each pass, and describes them.

Two curves are followed. The broadband level times a pass best, but weather moves it too. The power in the lines is
the vessel's alone, but fades. So a passage is parted or ended only where both agree.

A passage is made when the next one has risen out of the dip between them, when it has faded by `FADED_DB`, when
nothing has been heard for `QUIET_S` (`PATIENT_S` if its level never fell), or when it has lasted `LONGEST_S`. The
past that is kept is the open passage, and `LEAD_IN_S` before it.

A ship that stays makes a level floor in the lines. A peak on that floor is another ship, and is cut out at its feet.
"""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from skerry.edge.reports import AcousticPassage
from skerry.edge.sonar import lines
from skerry.edge.sonar.demon import count_propellers, find_beat
from skerry.edge.sonar.detector import LEARN_IN_DOUBT_S, LEVEL_S, Sound
from skerry.edge.sonar.levels import Calibration
from skerry.edge.sonar.model import UNKNOWN
from skerry.edge.sonar.naming import NAMED_SHARE, PassageNamer
from skerry.edge.sonar.peak import half_width_s
from skerry.edge.sonar.pooling import Pool, Pools
from skerry.edge.sonar.signature import signature_of
from skerry.edge.sonar.spectrogram import median, peaks_above
from skerry.kernels.arrays import Array, Floats
from skerry.kernels.sonar.powers import depths, smoothed, weighted_rise

LEAD_IN_S, LONGEST_S = 600, 7200
QUIET_S, PATIENT_S = 20, 120
FEWEST_HEARD_S = 4  # Or a fifth of a short recording. Chance seldom lasts two looks.
DIP_DB, LINE_DIP_DB = 2.5, 2.0  # Two equal passes, three times their half width apart, dip by the first.
FADED_DB = 15
FAINTEST_LINES = 0.01  # Of the background's power. Weaker lines come and go by chance.
OCTAVE_PRIORS = (1, 1, 1, 1, 1, 0.5, 0.25)  # Wind and rain have more part in the highest.
BRIEF_S = 90  # The weather seldom spoils so short a passage, and its lines are found late.
WEATHER_DB = 2
DISTANT_DB, DISTANT_LINES_DB = 0.75, -10  # A vessel that stays under both is heard, but has not passed.
WAKE_S = 600  # For so long, what is much fainter than the last passage is taken for the end of it.
STAY_S, STAYING_LINES_DB = 120, -14  # Lines that are level for so long, and are this plain, are of a ship that stays.
LEVEL_DB, OVER_STAYER_DB = 1.0, 3.0  # Its lines wander by the first. A ship that passes it adds at least as much again.
NEW_NAME_S = 3
TONALS = 5
QUIETEST_TO_USUAL = 1.15  # In power, for a steady sea.


@dataclass(frozen=True)
class NamedPassage:
    report: AcousticPassage
    signature: Floats  # The lines that it was named by. See signature.py.


class Curves(NamedTuple):
    """For each second of the history, in dB over the background."""

    broadband: Array
    lines: Array


class PassageTracker:
    """Follows one stream. Seconds are counted by their place in the history."""

    def __init__(self, namer: PassageNamer, bundle_id: str, calibration: Calibration, like: Sound) -> None:
        self._labels, self._bundle_id, self._calibration = (*namer.labels, UNKNOWN), bundle_id, calibration
        self._namer, self._unknown = namer, self._labels.index(UNKNOWN)  # A model may have been taught it as a label.
        fields = [("start_s", "f8"), ("heard", "?"), ("label", "i2"), ("line_power", "f4")]
        levels = [("octaves_db", "f4", like.octaves_db.shape), ("powers", "f4", like.powers.shape)]
        self._kept = np.zeros(LEAD_IN_S + LONGEST_S + 1, np.dtype([*fields, *levels], align=True))
        self._count = 0
        self._pools = Pools()
        self._free = 0  # The first second that no earlier passage has.
        self._first: int | None = None  # Of the open passage.
        self._last_heard = self._next_review = 0
        self._wake: tuple[float, float] = (-np.inf, 0)  # When the last passage ended, and its lines' highest power.
        self._stayer_power = 0.0  # In the lines of a ship that stayed while another passed.
        self.site_hz: list[float] = []

    @property
    def _history(self) -> Array:
        return self._kept[: self._count]

    def add(self, start_s: float, heard: bool, label: str, sound: Sound, evidence: Floats) -> list[NamedPassage]:
        now = self._count
        second = start_s, heard, self._labels.index(label), sound.line_power, sound.octaves_db, sound.powers
        self._kept[now] = second
        self._count += 1
        self._pools.add(start_s, sound, evidence)
        if heard:
            self._last_heard = now
            if self._first is None:
                self._first = max(self._free, now - lines.LONG_S)  # It took up to so long to be sure.
        if sound.found_rigid and self._first is not None:
            self._disown(self._first)
        made = [] if self._first is None else self._review(self._first)
        self._forget()
        return made

    def finish(self) -> list[NamedPassage]:
        return [] if self._first is None else self._close(self._first, self._count)

    def _disown(self, first: int) -> None:
        """The open passage was only the site's lines, unless something rose over them."""
        powers = smoothed(self._history["line_power"][first:], LEVEL_S)
        if powers.max() <= median(powers) * 10 ** (OVER_STAYER_DB / 10):
            self._history["heard"][first:] = False
            self._first, self._free = None, self._count

    def _forget(self) -> None:
        needed = max(self._count - lines.LONG_S - 1, 0) if self._first is None else self._first
        self._pools.forget(self._kept["start_s"][min(needed, self._count - 1)])
        surplus = needed - LEAD_IN_S
        if surplus >= (LEAD_IN_S if self._first is None else 1):
            self._kept[: self._count - surplus] = self._history[surplus:]
            self._count, self._free = self._count - surplus, max(self._free - surplus, 0)
            self._last_heard, self._next_review = self._last_heard - surplus, self._next_review - surplus
            self._first = None if self._first is None else self._first - surplus

    def _review(self, first: int) -> list[NamedPassage]:
        now, quiet_s = self._count, self._count - 1 - self._last_heard
        if self._has_new_name(first):
            made = self._close(first, now - NEW_NAME_S)
            self._wake = -np.inf, 0
            return made
        if quiet_s >= QUIET_S:
            self._stayer_power = 0
        if quiet_s >= PATIENT_S or now - first >= LONGEST_S:
            return self._close(first, now)
        if now < self._next_review or now - first < 2 * LEVEL_S:
            return []
        self._next_review = now + max(4, (now - first) // 40)
        broadband, in_lines = (curve[first:] for curve in self._curves(first, now))
        heard = self._history["heard"][first:]
        dips = depths(broadband[: self._last_heard - first + 1])
        apart = (depths(in_lines) >= LINE_DIP_DB) | (~heard & (np.cumsum(heard) >= FEWEST_HEARD_S))
        if (dips := dips * apart[: len(dips)]).max() >= DIP_DB:
            return self._close(first, first + int(dips.argmax()))
        fall_db, line_fall_db = broadband.max() - broadband[-1], in_lines.max() - in_lines[-1]
        if (quiet_s >= QUIET_S and fall_db >= DIP_DB / 2) or (fall_db >= DIP_DB and line_fall_db >= FADED_DB):
            return self._close(first, now)
        if fall_db >= DIP_DB and line_fall_db >= LINE_DIP_DB and not quiet_s:
            return self._part_from_stayer(first, Curves(broadband, in_lines))
        return []

    def _part_from_stayer(self, first: int, curves: Curves) -> list[NamedPassage]:
        """The curves are the open passage's, and have fallen from a peak."""
        broadband, in_lines = curves
        powers, top = self._history["line_power"][first:], int(in_lines.argmax())
        floor_db = median(in_lines[:STAY_S])
        foot = int(np.flatnonzero(in_lines[: top + 1] <= floor_db + LEVEL_DB).max(initial=0))
        # One ship's approach is level for only about a tenth of the time that it has still to come.
        if foot >= max(STAY_S, (top - foot) / 2) and STAYING_LINES_DB <= floor_db <= in_lines[top] - OVER_STAYER_DB:
            if broadband[top] - median(broadband[:foot]) >= DIP_DB:
                self._stayer_power = float(median(powers[:foot]))
                return self._close(first, first + foot)
        elif median(powers[-2 * LEVEL_S :]) < self._stayer_power * 10 ** (LEVEL_DB / 10):
            return self._close(first, self._count)
        return []

    def _has_new_name(self, first: int) -> bool:
        """One known ship has given way to another from one second to the next, as in recordings that were joined."""
        labels = self._history["label"][first:]
        if len(labels) < 2 * NEW_NAME_S or labels[-1] == labels[-1 - NEW_NAME_S]:
            return False
        (old, *others), new = set(labels[-2 * NEW_NAME_S : -NEW_NAME_S].tolist()), labels[-1]
        steady = not others and self._unknown not in (old, new) and (labels[-NEW_NAME_S:] == new).all()
        return bool(steady and new not in labels[:-NEW_NAME_S] and np.mean(labels == old) >= NAMED_SHARE)

    def _curves(self, first: int, end: int) -> Curves:
        history, reach = self._history, min(2 + (end - first) // 40, 30)
        broadband, background = weighted_rise(history["octaves_db"], LEVEL_S, first, end, OCTAVE_PRIORS)
        in_lines = smoothed(history["line_power"], reach + 2, LEVEL_S // 2)  # The medians lag.
        return Curves(smoothed(broadband, reach), 10 * np.log10(np.maximum(in_lines / background, 0) + FAINTEST_LINES))

    def _close(self, first: int, end: int) -> list[NamedPassage]:
        """What is heard after `end` stays open."""
        history, free = self._history, self._free
        self._free, self._first = end, end if self._last_heard >= end else None
        heard = first + np.flatnonzero(history["heard"][first:end])
        if len(heard) < min(FEWEST_HEARD_S, self._count / 5):
            self._free = free if self._first is None else end
            return []
        first, last = max(first, int(heard[0]) - lines.LONG_S), int(heard[-1]) + 1
        curves = self._curves(first, last)
        broadband, in_lines = (curve[first:last] for curve in curves)
        line_power = float(smoothed(history["line_power"][first:last], LEVEL_S).max())
        if self._is_wake(first, last, line_power, curves) or self._is_distant(heard, curves):
            return []
        self._wake = float(history["start_s"][last - 1]), line_power

        curve, around = curves.broadband, max(free, 2 * first - last)
        closest = around + _middle_of_peak(curve[around:end], first - around, last - around)
        # If the lines are far from their best when the level is at its highest, that was the weather.
        weather = curves.lines[round(closest)] < in_lines.max() - WEATHER_DB or broadband.max() < DIP_DB / 2
        if weather and last - first > BRIEF_S and depths(-in_lines).max() > 2 * DIP_DB:
            curve = curves.lines
            closest = around + _middle_of_peak(curve[around:end], first - around, last - around)
        loud = curve[first:last] >= curve[first:last].max() - max(DIP_DB, 0.6 * np.ptp(curve[around:end]))
        audible = loud | (in_lines >= max(in_lines.max() - FADED_DB, 10 * np.log10(2 * FAINTEST_LINES)))
        own = first + np.flatnonzero(audible)
        staying = self._stayer_power and depths(-broadband).max() < DIP_DB  # It is loudest beside the other's peak.
        closest = own[[0, -1]].mean() if staying else np.clip(closest, *own[[0, -1]])
        width_s = half_width_s(curve[around:end], first - around, last - around, closest - around)
        return [self._describe(history[own[0] : own[-1] + 1], history[first:last][loud], closest, width_s)]

    def _is_wake(self, first: int, last: int, line_power: float, curves: Curves) -> bool:
        ended_s, earlier_power = self._wake
        if self._stayer_power or self._history["start_s"][first] - ended_s > WAKE_S or line_power > earlier_power / 4:
            return False
        rise_db, line_rise_db = (np.max(c[first:last] - np.minimum.accumulate(c[first:last])) for c in curves)
        return bool(rise_db < DIP_DB or line_rise_db < 2 * DIP_DB)

    def _is_distant(self, heard: Array, curves: Curves) -> bool:
        """Heard for a while in a long stream, faintly, and with no peak: as when the wind drops for a while."""
        named = np.mean(self._history["label"][heard] != self._unknown) >= NAMED_SHARE
        if (
            len(heard) > LEARN_IN_DOUBT_S + PATIENT_S
            or self._count <= BRIEF_S
            or (named and curves.lines[heard].max() > -FADED_DB)
        ):
            return False
        start = max(heard[0] - 2 * lines.LONG_S, 0)
        peak_db = depths(-curves.broadband[start:])[
            max(heard[0] - lines.MIDDLE_S - start, 0) : heard[-1] - start + 1
        ].max()
        return bool(peak_db < DISTANT_DB and curves.lines[heard].max() < DISTANT_LINES_DB)

    def _describe(self, own: Array, loud: Array, closest: float, width_s: float | None) -> NamedPassage:
        history, at = self._history, round(closest)
        start_s, end_s = float(own["start_s"][0]), float(own["start_s"][-1]) + 1
        pool = self._pools.between(start_s, end_s)
        beat = find_beat(pool.beats) if pool.beats is not None else None
        level_db, bands_db = self._calibration.levels_db(own["powers"].mean(axis=0, dtype=float))
        signature = signature_of(self._pools.spans_between(start_s, end_s), self._namer.top_hz, self.site_hz)
        shares = np.bincount(loud["label"], minlength=len(self._labels))[:-1] / len(loud)
        verdict = self._namer.name(signature, self._pools.between(loud["start_s"][0], loud["start_s"][-1] + 1), shares)
        report = AcousticPassage(
            round(start_s, 6),
            round(end_s, 6),
            verdict.label,
            verdict.confidence,
            self._tonals_hz(pool),
            beat.shaft_hz if beat else None,
            beat.blade_hz if beat else None,
            self._bundle_id,
            closest_s=round(float(history["start_s"][at] + 0.5 + closest - at), 1),
            reported_s=round(float(history["start_s"][-1]) + 1, 6),
            level_db=level_db,
            snr_db=self._snr_db(at),
            level_unit=self._calibration.unit,
            bands_db=bands_db,
            candidates=verdict.candidates,
            second_label=verdict.second_label,
            half_width_s=width_s,
            propellers=0 if pool.beats is None else count_propellers(pool.beats),
        )
        return NamedPassage(report, signature)

    def _tonals_hz(self, pool: Pool) -> tuple[float, ...]:
        least = 1.3 + 1.8 / pool.seconds**0.5  # Over the peaks of noise, which sink as seconds are added.
        peaks_hz = peaks_above(pool.heights / pool.seconds, least).tolist()
        foreign_hz = (hz for hz in peaks_hz if hz >= lines.LOWEST_HZ and not lines.is_among(hz, self.site_hz))
        return tuple(round(hz, 1) for hz in islice(foreign_hz, TONALS))

    def _snr_db(self, at: int) -> float | None:
        """The vessel's broadband power at its closest, over the sea's. That is unknown if the vessel never faded."""
        history = self._history
        powers = history["powers"].sum(axis=1, dtype=float)
        closest, empty = powers[max(at - LEVEL_S, 0) : at + LEVEL_S].mean(), powers[~history["heard"]]
        sea = QUIETEST_TO_USUAL * smoothed(powers, 2 * LEVEL_S).min()
        if len(empty) >= QUIET_S:
            sea = min(sea, median(empty))
        elif closest < 2 * sea:
            return None
        return round(10 * float(np.log10(closest / sea - 1)), 1) if closest > sea else None


def _middle_of_peak(curve_db: Array, first: int, last: int) -> float:
    """The centre of the top part of the highest peak from `first` to `last`.

    A pass is symmetrical in time, and so is Lloyd's mirror, which may put a notch where the vessel is closest.
    """
    power, top = 10 ** (curve_db / 10), first + int(curve_db[first:last].argmax())
    foot = max(power[: top + 1].min(), power[top:].min())
    low = np.flatnonzero(power <= foot + 0.15 * (power[top] - foot))
    start, stop = low[low <= top].max(initial=0), low[low >= top].min(initial=len(power) - 1) + 1
    weights = np.maximum(power[start:stop] - foot - 0.35 * (power[top] - foot), 0)
    return float(np.average(np.arange(start, stop), weights=weights)) if weights.any() else top
