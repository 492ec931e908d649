"""The hydrophone input."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from skerry.edge.bundle.contents import Bundle
from skerry.edge.engines import Engine
from skerry.edge.reports import AcousticPassage, Fault
from skerry.edge.service.captures import Keeper
from skerry.edge.service.channel import Channel
from skerry.edge.service.clocks import SensorClock
from skerry.edge.sonar.faults import SensorFault
from skerry.edge.sonar.lines import SiteLine
from skerry.edge.sonar.pipeline import HeardWindow, SonarPipeline, SonarResults
from skerry.edge.sonar.windows import NO_SAMPLES, check_rate
from skerry.edge.tracking.sound_matching import HeardPassage, Match, is_clear, match_passage
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge.sources.source import Source
from skerry.firmware_bridge.wire.encoding import AudioBlock
from skerry.kernels.arrays import Floats

if TYPE_CHECKING:
    from skerry.edge.service.clips import Clips

KEEP_SITE_EVERY_S = 600  # At most, to spare the card.


class AudioChannel(Channel[AudioBlock]):
    """Keeps the raw audio of the window in hand: for its capture, or for a new bundle to start from.

    `keep_site` is given the site's lines when they have changed, to be next time's `site_lines`.
    Passages are matched to the AIS in `surroundings`, which is on the box's steady clock. Where no ship in AIS
    fits, `teach` may know the ship by its track, and that labels the capture.
    """

    def __init__(
        self,
        source: Source[AudioBlock],
        bundle: Bundle,
        engine: Engine = "kernels",
        keeper: Keeper | None = None,
        sensitivity_db: float | None = None,
        site_lines: Sequence[SiteLine] = (),
        keep_site: Callable[[tuple[SiteLine, ...]], object] | None = None,
        clock: SensorClock | None = None,
        surroundings: Surroundings | None = None,
        teach: Callable[[HeardPassage], Match | None] = lambda _: None,
    ) -> None:
        super().__init__(source, clock)
        self._engine, self._sensitivity_db, self._surroundings = engine, sensitivity_db, surroundings
        self._teach = teach
        self._pipeline = SonarPipeline(bundle, engine, sensitivity_db, site_lines)
        self._keep_site, self._kept_hz, self._unkept_s = keep_site, [line.hz for line in site_lines], KEEP_SITE_EVERY_S
        self._rate = 0  # The last that could be used.
        self._next_sample: int | None = None  # None between streams.
        self._held: list[Floats] = []
        self._clips: Clips | None = None
        self._second = NO_SAMPLES  # For the clips. It is used again, since fresh pages are dear.
        if keeper:  # Its libraries take memory that a service with no store need not spend.
            from skerry.edge.service import clips

            self._clips = clips.Clips(keeper, self._clock, self._is_clear)
        self._fault: SensorFault | None = None

    def check(self, bundle: Bundle) -> None:
        if self._rate:
            check_rate(bundle.sonar.card.lofar, self._rate)

    def _use(self, bundle: Bundle) -> None:
        self._pause()
        self._pipeline = SonarPipeline(bundle, self._engine, self._sensitivity_db, self._pipeline.site_lines)
        held, self._held = np.concatenate(self._held or [NO_SAMPLES]), []
        if self._next_sample is not None:
            self._pipeline.restart((self._next_sample - len(held)) / self._rate)
            self._listen(held, self._next_sample - len(held))

    def _take(self, item: AudioBlock) -> None:
        if (item.sample_rate, item.first_sample) != (self._rate, self._next_sample):  # No window may span a gap.
            check_rate(self._pipeline.settings, item.sample_rate)
            self._restart(item.first_sample / item.sample_rate)
            self._rate = item.sample_rate
        self._listen(item.samples, item.first_sample)
        self.link.records += len(item.samples)

    def _listen(self, samples: Floats, first_sample: int) -> None:
        self._next_sample = None  # If these samples are refused, the next ones start anew.
        if len(samples):
            self._held.append(samples)
        results = self._pipeline.process(samples, self._rate)
        if results.windows:  # Nothing else comes without one.
            self._report(results)
        self._next_sample = first_sample + len(samples)

    def _report(self, results: SonarResults) -> None:
        for window in results.windows:
            self._report_window(window)
        self._reports += [*(self._matched(passage.report) for passage in results.passages), *results.minutes]
        self._unkept_s += len(results.windows)
        if results.minutes and self._keep_site and self._unkept_s >= KEEP_SITE_EVERY_S:
            lines = self._pipeline.site_lines
            if [line.hz for line in lines] != self._kept_hz:
                self._kept_hz, self._unkept_s = [line.hz for line in lines], 0
                self._keep_site(lines)

    def _report_window(self, heard: HeardWindow) -> None:
        ship = heard.report
        if heard.fault != self._fault:
            self._fault = heard.fault
            self._reports.append(Fault(ship.start_s, self._fault))
        self._reports.append(ship)
        failed = [f"channel {channel} is {fault}" for channel, fault in heard.failed_channels]
        self._standing_problem = ", ".join(failed) or None
        *earlier, last = self._held
        end = self._rate - sum(map(len, earlier))
        self._held = [last[end:]]
        if self._clips:
            if len(self._second) != self._rate:
                self._second = np.empty(self._rate, np.float32)
            parts = [*earlier, last[:end]]
            np.concatenate([part[:, heard.channel - 1] if part.ndim > 1 else part for part in parts], out=self._second)
            self._clips.add(self._second, self._pipeline.settings.rate_hz, heard)

    def _matched(self, passage: AcousticPassage) -> AcousticPassage:
        heard = HeardPassage.of(passage, self._clock.reckoning.steady_s)
        match = match_passage(heard, self._surroundings) if self._surroundings else Match("no AIS")
        if self._clips:
            taught = None if match.verdict in ("matched", "two ships") else self._teach(heard)
            self._clips.passed(passage, taught or match)
        return replace(passage, **match.fields)

    def _is_clear(self, start_s: float, end_s: float) -> bool:
        steady_s = self._clock.reckoning.steady_s
        return self._surroundings is not None and is_clear(self._surroundings, steady_s(start_s), steady_s(end_s))

    def _pause(self) -> None:
        self._report(self._pipeline.finish())

    def _restart(self, start_s: float) -> None:
        self._pipeline.restart(start_s)
        self._next_sample, self._held = None, []

    def _end_stream(self) -> None:
        self._restart(0)
        self._report(self._pipeline.finish())
        if self._clips:
            self._clips.restart()
