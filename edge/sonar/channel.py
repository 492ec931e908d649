"""The hydrophone input."""

import numpy as np

from skerry.edge.bundle import Bundle
from skerry.edge.captures import Clips, Keeper
from skerry.edge.channel import Channel
from skerry.edge.engines import Engine
from skerry.edge.reports import Ship
from skerry.edge.sonar.identifier import ShipIdentifier
from skerry.edge.sonar.windows import NO_SAMPLES, check_rate
from skerry.firmware_bridge.sources import Source
from skerry.firmware_bridge.wire import AudioBlock
from skerry.kernels.arrays import Array, Floats


class AudioChannel(Channel[AudioBlock]):
    """Keeps the raw audio of the window in hand: for its capture, or for a new bundle to start from."""

    def __init__(
        self, source: Source[AudioBlock], bundle: Bundle, engine: Engine = "kernels", keeper: Keeper | None = None
    ) -> None:
        super().__init__(source)
        self._engine, self._keeper = engine, keeper
        self._identifier, self._bundle_id = ShipIdentifier(bundle, engine), bundle.id
        self._rate = 0  # The last that could be used.
        self._next_sample: int | None = None  # None between streams.
        self._held: list[Floats] = []
        self._clips: Clips | None = None

    def check(self, bundle: Bundle) -> None:
        if self._rate:
            check_rate(bundle.sonar.card.lofar, self._rate)

    def _use(self, bundle: Bundle) -> None:
        self._pause()
        self._identifier, self._bundle_id = ShipIdentifier(bundle, self._engine), bundle.id
        if self._next_sample is not None:
            held, self._held = np.concatenate([NO_SAMPLES, *self._held]), []
            self._next_sample -= len(held)
            self._identifier.finish(self._next_sample / self._rate)
            self._listen(held, self._rate, self._next_sample)

    def _take(self, item: AudioBlock) -> None:
        if (item.sample_rate, item.first_sample) != (self._rate, self._next_sample):  # No window may span a gap.
            self._end_stream(item.first_sample / item.sample_rate)
            self._clips = Clips(self._keeper, item.sample_rate) if self._keeper else None
        self._listen(*item)
        self.link.records += len(item.samples)

    def _listen(self, samples: Floats, rate: int, first_sample: int) -> None:
        found = self._identifier.process(samples, rate)
        self._rate, self._next_sample = rate, first_sample + len(samples)
        if len(samples):
            self._held.append(samples)
        self._report(found)

    def _report(self, found: Array) -> None:
        for start_s, label, confidence in found.tolist():
            ship = Ship(round(start_s, 6), label, round(confidence, 6), self._bundle_id)
            self._reports.append(ship)
            held = np.concatenate(self._held)
            ahead = (self._next_sample or 0) - round((start_s + self._identifier.settings.window_s) * self._rate)
            window, rest = np.split(held, [max(len(held) - ahead, 0)])
            self._held = [rest]
            if self._clips:
                self._clips.add(window, ship)

    def _pause(self) -> None:
        if self._clips:
            self._clips.end()

    def _end_stream(self, next_start_s: float = 0) -> None:
        self._report(self._identifier.finish(next_start_s))
        self._pause()
        self._next_sample, self._held = None, []
