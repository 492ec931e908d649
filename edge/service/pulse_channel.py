"""The radar input."""

import math
from collections.abc import Callable

from skerry.edge.bundle.contents import Bundle
from skerry.edge.engines import Engine
from skerry.edge.radar.sorter import PulseSorter
from skerry.edge.radar.tally import PulseTally
from skerry.edge.reports import Pulse, Report
from skerry.edge.service.captures import Keeper, PulseRuns
from skerry.edge.service.channel import Channel
from skerry.edge.service.clocks import SensorClock
from skerry.edge.service.live_tracking import LiveTracker
from skerry.firmware_bridge.sources.source import Source
from skerry.firmware_bridge.tables.sorted_rows import JsonLines
from skerry.kernels.arrays import Pulses

_LINES = JsonLines(Pulse)


class PulseChannel(Channel[Pulses]):
    def __init__(
        self,
        source: Source[Pulses],
        bundle: Bundle,
        engine: Engine = "kernels",
        keeper: Keeper | None = None,
        each_pulse: Callable[[bytes], None] | None = None,
        tracker: LiveTracker | None = None,
        clock: SensorClock | None = None,
    ) -> None:
        super().__init__(source, clock)
        self._engine, self._keeper, self._each_pulse, self._tracker = engine, keeper, each_pulse, tracker
        self._sorter, self._bundle = PulseSorter(bundle, engine), bundle
        self._start_records()

    def tick(self) -> list[Report]:
        self._reports += self._tally.summarise()
        if self._runs:
            self._runs.offer_one()
        return super().tick()

    def _use(self, bundle: Bundle) -> None:
        self._end_records()
        if bundle.model_ids["pulses"] != self._bundle.model_ids["pulses"]:
            self._sorter.use(bundle, self._engine)
        self._bundle = bundle
        self._start_records()

    def _take(self, item: Pulses) -> None:
        shown = item
        if self._tracker and not self._tracker.steer(item, self._clock.box.steady() - self._arrived_at):
            shown = item.copy()
            shown["doa_deg"] = math.nan
        found = self._sorter.process(item)
        if self._each_pulse and len(item):  # First, so that the lines do not wait for the book-keeping.
            toa_ns = item["toa_ns"]
            columns = toa_ns, found["emitter"], shown["doa_deg"], found["direct"].view("u1"), found["p_direct"]
            self._each_pulse(_LINES.spell(*columns, *self._clock.reckoning.lead(toa_ns.item(-1) / 1e9)))
        self.link.records += len(item)
        self._reports += self._tally.add(shown, found)
        if self._runs:
            self._runs.add(item, found)
        if self._tracker:
            self._tracker.add(item, found, self._clock.reckoning)

    def _pause(self) -> None:
        if self._runs:
            self._runs.pause()

    def _end_stream(self) -> None:
        self._end_records()

    def _sensor_restarted(self) -> None:
        self._end_stream()
        self._sorter.reset()
        if self._tracker:
            self._tracker.restart()

    def _start_records(self) -> None:
        self._tally = PulseTally(self._bundle.id)
        self._runs = PulseRuns(self._keeper, self._bundle.id, self._clock) if self._keeper else None

    def _end_records(self) -> None:
        self._reports += self._tally.summarise()
        if self._runs:
            self._runs.end()
