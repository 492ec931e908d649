"""Says whether a vessel is heard, with no model. docs/passages.md gives the reasons.

There are four signs: the lines of several machines, a ripple of lines too weak to count, a beat, and a level that has
risen over the site's background. Many machines are enough, and so is a propeller's beat. Otherwise it takes two signs,
because weather raises levels, a pump makes lines, a fish chorus makes ripple, and a whale clicks in time.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from operator import add, ge, sub
from typing import NamedTuple

import numpy as np

from skerry.edge.sonar import lines
from skerry.edge.sonar.demon import Beat, beat_spectra, envelopes_at, find_beat
from skerry.edge.sonar.levels import SILENCE, decidecades
from skerry.edge.sonar.lines import SiteLine, SiteLines, SteadyLines
from skerry.edge.sonar.spectrogram import fine_spectra, median
from skerry.kernels.arrays import Array, Floats
from skerry.kernels.sonar.powers import LinePowers, Octaves
from skerry.kernels.sonar.spectra import Frames


class Strength(NamedTuple):
    machines: float
    ripple_sigmas: float
    beat_sigmas: float


FAINT = Strength(2.1, 4.5, 5.5)  # Just over what noise gives, such as two lines with no harmonic, a few times an hour.
SOME = Strength(2.5, 5.2, 6.0)
MANY_MACHINES = 4.5  # More than a buoy carries.
PROPELLER_SIGMAS = 7.0
RISE_DB, LEAST_RISE_DB = 3.0, 1.0  # A steady sea gives the second by chance.
ONSET_S, ONSET_DB = 30, 2.0  # So sudden a rise is rare enough to go with a faint sign.
PLAIN_DB = 8.0  # A ship that raises the level by this has more than faint signs.

LOOK_EVERY_S = 2
BEAT_FRAMES = 10  # With their overlap, they span about as long as the lines do.
OCTAVE_EDGES_HZ = np.array([22, 45, 89, 178, 355, 708, 1413, 2818])
SHIP_OCTAVES = 5  # Up to 700 Hz, a ship is far louder than rain.
RESTLESS_DB, RESTLESS_S = 2.0, 10  # An octave that moves so much each second holds song, whose echoes make ripple.
GREATEST_STEP_DB = 3 * RESTLESS_DB  # A ship that starts at once makes one step, which must not count for much.
LEVEL_S = 5  # A median over so long ignores a bang or a call.
BACKGROUND_S, BACKGROUND_SHARE = 600, 0.3
USUAL_RIPPLE_SIGMAS = 3.0  # Of a real sea. It stands for the background until that has been heard.
GREAT_WHALES_HZ = 65  # Their calls would swamp the power of a ship's lines, which is taken above this.
LEARN_IN_DOUBT_S = 300  # A few lines, with nothing else to show a vessel, are a pump that has started.
LEARN_UNDER_SHIP_S = 12 * 3600  # Unless its lines are rigid, nothing tells a ship that never leaves from the site.


class Sound(NamedTuple):
    """What was measured in one second. `fine` and `beats` come only in some."""

    powers: Floats  # By decidecade.
    frames: int
    octaves_db: Array  # The median of the last `LEVEL_S`, as is the next.
    line_power: float  # In the lines that are not the site's, less the sea's there.
    heights: Floats  # Of each hertz over its background.
    fine: Floats | None
    beats: Floats | None
    found_rigid: bool  # Lines that were taken for a vessel's have proved to be the site's.


class Signs(NamedTuple):
    machines: float
    ripple_sigmas: float  # Over that of the empty sea, once it has been heard.
    beat: Beat
    rise_db: float  # Between the lines: over the background, in any low octave.
    onset_db: float  # The same over `ONSET_S` ago, in two neighbouring ones.

    @property
    def strong(self) -> bool:
        """Ask this last, since a blade rate takes long to find."""
        beat = self.beat
        return self.machines >= MANY_MACHINES or (beat.sigmas > PROPELLER_SIGMAS and beat.blade_hz is not None)

    def show_vessel(self, already: bool) -> bool:
        """Once a vessel is heard, any sign but the level keeps it so."""
        arriving = self.onset_db >= ONSET_DB and self.rise_db < PLAIN_DB
        mechanical = self.machines >= SOME.machines or self.beat.sigmas >= SOME.beat_sigmas
        faint = self._reaching(FAINT)
        if (faint and (already or arriving)) or (faint >= 2 and mechanical) or self.strong:
            return True
        if mechanical:  # The nearer the machines come to being enough alone, the less the level need add.
            least_db = np.interp(self.machines, [SOME.machines, MANY_MACHINES], [RISE_DB, LEAST_RISE_DB])
            return bool(self.rise_db >= least_db)
        rippling = self.ripple_sigmas >= SOME.ripple_sigmas and self.rise_db < PLAIN_DB
        return (rippling or faint >= 2) and self.rise_db >= RISE_DB

    def _reaching(self, least: Strength) -> int:
        signs = self.machines, self.ripple_sigmas, self.beat.sigmas
        return sum(map(ge, signs, least))


class VesselDetector:
    """Follows one hydrophone at one rate. It remembers `BACKGROUND_S` of empty sea, and half a minute of sound."""

    def __init__(self, sample_rate: int, site_lines: Iterable[SiteLine] = ()) -> None:
        self.sample_rate = sample_rate
        self.site = SiteLines(site_lines)
        self.signs, self.vessel = Signs(0, 0, Beat(), 0, 0), False
        self._bands = decidecades(sample_rate)
        self._top_hz = min(lines.TOP_HZ, int(0.45 * sample_rate))
        self._edges_hz = OCTAVE_EDGES_HZ[: np.searchsorted(OCTAVE_EDGES_HZ, self._top_hz)]
        self._lines, self._fading = SteadyLines(self._top_hz), lines.fading_in(self._top_hz)
        self._unknown: dict[float, float] = {}  # The power of each line that is not the site's.
        self._rigid_hz: list[float] = []
        self._foreign_hz: list[float] = []  # The lines whose power is the vessel's.
        self._powers = LinePowers(lines.SHORT_S, self._top_hz)
        self._beats: deque[Floats] = deque(maxlen=BEAT_FRAMES)
        self._line_powers: deque[float] = deque(maxlen=LEVEL_S)
        self._octaves = Octaves(self._edges_hz, LEVEL_S, lines.SHORT_CEILING, SILENCE, GREATEST_STEP_DB)
        self._lately_db: deque[list[float]] = deque(maxlen=ONSET_S // LOOK_EVERY_S)
        self._empty = np.zeros((BACKGROUND_S // LOOK_EVERY_S, len(self._edges_hz[: SHIP_OCTAVES + 1])))  # A ring.
        self._empty_looks = 0
        self._background: list[float] = []
        self._seconds = 0
        self.bridge_gap()

    def bridge_gap(self) -> None:
        """The next second does not follow on from the last, but is close enough to be of the same sea."""
        self._frames, self._fine = Frames(self.sample_rate), fine_spectra()
        self._envelopes = envelopes_at(self.sample_rate)

    @property
    def startled(self) -> bool:
        """Most octaves have only just risen, too lately for any other sign to show."""
        between_db = self._octaves.latest_db[: self._octaves.added, 1]
        return bool(median(between_db[(self._octaves.added - 1) % LEVEL_S] - between_db.min(axis=0)) >= RISE_DB)

    def hear(self, second: Floats, offset: float, clipped: bool = False, named: bool = False) -> Sound:
        """Clipping makes lines of its own, so through it only the level is followed."""
        frames = self._frames
        frames.add(second, offset)
        power, fine = frames.power, self._fine.add(frames)
        self._envelopes.add(frames)
        top_hz, beats, found_rigid = self._top_hz, None, False
        heights = np.ones(top_hz, np.float32) if clipped else self._lines.add(frames.magnitudes(top_hz), fine)
        levels_db = self._octaves.add(power, heights, min(self._seconds + 1, RESTLESS_S))
        if not clipped:
            self._powers.add(power)
            self._seconds += 1
            if (rigid_hz := self._fading.add(power, self._unknown)) and self._only_lines(named):
                self._rigid_hz, found_rigid = rigid_hz, True
            young = self._seconds <= lines.SHORT_S  # A short clip must not end between two looks.
            if young or self._seconds % LOOK_EVERY_S == 0:
                beats = beat_spectra(self._envelopes)
                self._look(levels_db.tolist()[1][:SHIP_OCTAVES], beats, 1 if young else LOOK_EVERY_S, named)
        self._line_powers.append(self._powers.over_the_sea(power, self._foreign_hz))
        line_power = sorted(self._line_powers)[len(self._line_powers) // 2]
        powers = self._bands.powers(power)
        return Sound(powers, frames.count, levels_db[0], line_power, heights, fine, beats, found_rigid)

    def _look(self, between_db: list[float], beats: Floats | None, seconds: int, named: bool) -> None:
        steady = [step_db < RESTLESS_DB for step_db in self._octaves.steps_db.tolist()[:SHIP_OCTAVES]]
        all_hz, ripple_sigmas = self._lines.look(_bins_of(*steady))
        powers, clear_powers = self._powers.medians(all_hz)
        own_hz = self.site.sift(all_hz, clear_powers, seconds)
        self._unknown = {hz: power for hz, power in zip(all_hz, powers, strict=True) if hz not in own_hz}
        foreign_hz = lines.without_hum(self._unknown)
        self._foreign_hz = foreign_hz[bisect_right(foreign_hz, GREAT_WHALES_HZ) :]
        if beats is not None:
            self._beats.append(beats)
        beat = find_beat(*self._beats) if self._beats else Beat()
        *rises_db, ripple_sigmas = self._over_background([*between_db, ripple_sigmas])
        machines = lines.count_machines(foreign_hz)
        self.signs = Signs(machines, ripple_sigmas, beat, max(rises_db), self._onset_db(between_db))
        self.vessel = self.signs.show_vessel(self.vessel)
        needed_s = self._learning_takes_s(named) if self._unknown else lines.LEARN_S
        self.site.learn(self._unknown, seconds, needed_s, self._rigid_hz)
        self._rigid_hz = []

    def _only_lines(self, named: bool) -> bool:
        """Nothing else shows a vessel."""
        signs = self.signs
        return not named and signs.beat.sigmas < SOME.beat_sigmas and signs.rise_db < RISE_DB

    def _learning_takes_s(self, named: bool) -> float:
        """A name alone does not slow it: a model may have been taught the pump as part of a ship."""
        signs = self.signs
        if (self.vessel and signs.rise_db >= RISE_DB) or (named and signs.machines >= FAINT.machines) or signs.strong:
            return LEARN_UNDER_SHIP_S
        return LEARN_IN_DOUBT_S if self.vessel else lines.LEARN_S

    def _onset_db(self, between_db: list[float]) -> float:
        self._lately_db.append(between_db)
        if self._seconds < ONSET_S:
            return 0.0
        earlier_db = [sorted(octave_db)[2] for octave_db in zip(*islice(self._lately_db, 5), strict=True)]  # Medians.
        rises_db = list(map(sub, between_db, earlier_db))
        return float(max(map(add, rises_db, rises_db[1:])) / 2)

    def _over_background(self, measures: list[float]) -> list[float]:
        """Takes each octave's level and last the ripple, which a site's own echoes and recorder may add to."""
        if not self.vessel and self._seconds > LEVEL_S:
            self._empty[self._empty_looks % len(self._empty)] = measures
            self._empty_looks += 1
            if not self._background or self._seconds % (8 * LOOK_EVERY_S) == 0:
                empty = self._empty[: self._empty_looks]
                self._background = np.sort(empty, axis=0)[int(BACKGROUND_SHARE * len(empty))].tolist()
        return list(map(sub, measures, self._background or [*measures[:-1], USUAL_RIPPLE_SIGMAS]))


@lru_cache
def _bins_of(*octaves: bool) -> Floats:
    """A mask of the bins up to the end of these octaves, with ones in those that are true."""
    return np.repeat(np.array([0, *octaves], np.float32), np.diff(OCTAVE_EDGES_HZ[: len(octaves) + 1], prepend=0))
