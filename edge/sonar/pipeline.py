"""The whole of the audio's way, for a live line and a recording alike: samples in; windows, passages and levels out."""

from collections.abc import Iterable
from typing import NamedTuple

from numpy.typing import ArrayLike

from skerry.edge.bundle.contents import BundleSource, load_bundle
from skerry.edge.engines import Engine
from skerry.edge.reports import Ship, SoundLevels
from skerry.edge.sonar.detector import VesselDetector
from skerry.edge.sonar.faults import SensorFault
from skerry.edge.sonar.identifier import ShipNamer
from skerry.edge.sonar.levels import Calibration, Minutes
from skerry.edge.sonar.lines import SiteLine
from skerry.edge.sonar.model import UNKNOWN
from skerry.edge.sonar.naming import PassageNamer, evidence_of
from skerry.edge.sonar.passages import NamedPassage, PassageTracker
from skerry.edge.sonar.windows import AudioWindow, AudioWindows, as_columns
from skerry.kernels.guard import Guard

LONGEST_GAP_S = 10  # A passage outlasts one so long.
CLEAR_LIKENESS = 1.3  # Times the model's threshold. A fainter likeness needs a vessel, or a new sound, as well.


class HeardWindow(NamedTuple):
    report: Ship
    fault: SensorFault | None
    channel: int
    failed_channels: tuple[tuple[int, SensorFault], ...]


class SonarResults(NamedTuple):
    windows: list[HeardWindow]
    passages: list[NamedPassage]
    minutes: list[SoundLevels]


class SonarPipeline:
    """Follows one hydrophone. The results do not depend on how the stream is cut.

    A window's result comes with its last sample, and so does a minute's. `passages.py` says when a passage's does.
    Levels are in dBFS unless `sensitivity_db` is given. `site_lines` are those that an earlier pipeline had learnt.
    """

    def __init__(
        self,
        bundle: BundleSource = None,
        engine: Engine = "kernels",
        sensitivity_db: float | None = None,
        site_lines: Iterable[SiteLine] = (),
    ) -> None:
        loaded = load_bundle(bundle)
        self.settings, self._bundle_id = loaded.sonar.card.lofar, loaded.id
        self._namer, self._passage_namer = ShipNamer(loaded.sonar, engine), PassageNamer(loaded.sonar)
        self._calibration = Calibration.of(sensitivity_db)
        self._minutes = Minutes(self._calibration)
        self._guard = Guard(self)
        self._first_lines = tuple(site_lines)
        self._windows: AudioWindows | None = None
        self._detector: VesselDetector | None = None
        self._tracker: PassageTracker | None = None
        self._start_s, self._done = 0.0, 0
        self._heard_to_s, self._channel, self._label = 0.0, 0, UNKNOWN

    @property
    def site_lines(self) -> tuple[SiteLine, ...]:
        return self._detector.site.learnt if self._detector else self._first_lines

    def process(self, samples: ArrayLike, sample_rate: float) -> SonarResults:
        """What these samples complete. Columns are channels. A new sample rate starts a new stream."""
        with self._guard:
            results = SonarResults([], [], [])
            if self._windows and self._windows.hold(samples, sample_rate):
                return results
            if self._windows and self._windows.sample_rate != sample_rate:
                self.restart()
            self._windows = self._windows or AudioWindows(self.settings, sample_rate, keep_raw=True)
            columns, rate = as_columns(samples), self._windows.sample_rate
            for first in range(0, len(columns), rate):  # So that the raw audio is never held twice.
                for window in self._windows.process(columns[first : first + rate]):
                    self._hear(window, results)
            return results

    def restart(self, start_s: float = 0.0) -> None:
        """The next sample is at this time, as after a gap. A part window is dropped."""
        with self._guard:
            self._windows, self._start_s, self._done, self._channel = None, start_s, 0, 0

    def finish(self) -> SonarResults:
        """The passage and the minute in hand, at the stream's end or a pause in it."""
        with self._guard:
            return SonarResults([], self._tracker.finish() if self._tracker else [], self._minutes.finish())

    def _hear(self, window: AudioWindow, results: SonarResults) -> None:
        start_s = self._start_s + self._done
        self._done += 1
        if window.fault in ("dead", "stuck"):
            results.passages.extend(self._tracker.finish() if self._tracker else [])
            self._channel, label, confidence, vessel = 0, UNKNOWN, 0.0, False
        else:
            label, confidence, vessel = self._listen(start_s, window, results)
        self._label = label
        ship = Ship(round(start_s, 6), label, round(confidence, 6), self._bundle_id, int(vessel))
        results.windows.append(HeardWindow(ship, window.fault, window.channel, window.failed_channels))

    def _listen(self, start_s: float, window: AudioWindow, results: SonarResults) -> tuple[str, float, bool]:
        detector = self._detector_for(start_s, window, results)
        sound = detector.hear(window.raw, window.offset, bool(window.fault), self._label != UNKNOWN)
        self._namer.leave_out(detector.site.sounding_hz)
        label, confidence, likeness, _, probabilities = self._namer.name(window, self._label)
        if label not in (UNKNOWN, self._label) and not (
            likeness >= CLEAR_LIKENESS or detector.vessel or detector.startled
        ):
            label, confidence = UNKNOWN, 0.5
        vessel = detector.vessel or label != UNKNOWN
        self._tracker = self._tracker or PassageTracker(self._passage_namer, self._bundle_id, self._calibration, sound)
        self._tracker.site_hz = detector.site.sounding_hz
        results.passages.extend(self._tracker.add(start_s, vessel, label, sound, evidence_of(probabilities)))
        results.minutes.extend(self._minutes.add(start_s, sound.powers, sound.frames))
        return label, confidence, vessel

    def _detector_for(self, start_s: float, window: AudioWindow, results: SonarResults) -> VesselDetector:
        """After a long gap or a change of rate, only the site's lines are still known."""
        detector, gap_s = self._detector, round(start_s - self._heard_to_s, 6)
        if not detector or detector.sample_rate != len(window.raw) or not 0 <= gap_s <= LONGEST_GAP_S:
            _, passages, minutes = self.finish()
            results.passages.extend(passages)
            results.minutes.extend(minutes)
            detector, self._tracker = VesselDetector(len(window.raw), self.site_lines), None
        if window.channel != self._channel:  # Which is none after any gap.
            detector.bridge_gap()
            self._namer.reset()
        self._detector, self._heard_to_s, self._channel = detector, start_s + 1, window.channel
        return detector
