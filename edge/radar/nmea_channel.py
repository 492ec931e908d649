"""The input for position, heading and AIS."""

import time

from skerry.edge.channel import Channel
from skerry.edge.radar.surroundings import Surroundings
from skerry.firmware_bridge.nmea import News
from skerry.firmware_bridge.sources import Source


class NmeaChannel(Channel[News]):
    def __init__(self, source: Source[News], surroundings: Surroundings) -> None:
        super().__init__(source)
        self._surroundings = surroundings

    def _take(self, item: News) -> None:
        self._surroundings.tell(item, time.monotonic())
        self.link.records += 1
