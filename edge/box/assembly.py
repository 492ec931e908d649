"""What a state folder adds to the service: a store, flashed bundles, the uplink, and answers on the control port."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from skerry.edge.box.control import Control
from skerry.edge.box.disk import Disk
from skerry.edge.box.identity import home_of, load_identity
from skerry.edge.box.messages import Status
from skerry.edge.box.recorder import Recorder
from skerry.edge.box.state import BoxState
from skerry.edge.box.state_file import StateFile
from skerry.edge.box.store import Owner
from skerry.edge.box.trial import try_bundle
from skerry.edge.box.updater import Updater
from skerry.edge.bundle.contents import Bundle, load_bundle
from skerry.edge.reports import Report
from skerry.edge.service.input_loop import InputLoop
from skerry.edge.service.latency import Demand, PulseMeter
from skerry.edge.service.settings import Settings
from skerry.edge.tracking.memory import SiteMemory
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.transport.port import ReopeningPort
from skerry.firmware_bridge.wire.keys import read_public_key
from skerry.kernels import vector_path

if TYPE_CHECKING:
    from skerry.edge.uplink.sender import Uplink

STORE = "store.sqlite"
SITE_MEMORY = "site-radar.msgpack"
PROBATION_S = 1.5  # Long enough for a window of live audio.
PATIENCE_S = 10
T = TypeVar("T")
log = logging.getLogger("skerry")


class Box:
    def __init__(
        self, folder: Path, settings: Settings, inputs: Sequence[InputLoop], dropped_lines: Callable[[], int]
    ) -> None:
        keys = [read_public_key(path) for path in settings.trust]
        self.disk = Disk(folder)
        self.state = BoxState(self.disk, lambda: load_bundle(settings.bundle, ashore=False), keys)
        self.identity = load_identity(self.disk, home_of(folder), settings.name)
        sizes = int(settings.store_mb * 1e6), int(settings.captures_mb * 1e6)
        self.recorder = Recorder(folder / STORE, *sizes, Owner(self.identity.name, self.identity.id))
        self._updater = Updater(
            self.state,
            lambda name, budget: try_bundle(folder / name, settings.engine, budget, self._demand()),
            self._go_live,
        )
        self.control = Control(self.identity, self.state, self._updater, self.recorder, self._status)
        self._inputs, self._dropped_lines = inputs, dropped_lines
        self._settings, self._started_at = settings, time.monotonic()
        memory, keep = self.remembered(SITE_MEMORY, SiteMemory, "what has been learnt of the site's radars")
        self.site_memory, self.keep_site_memory = memory or SiteMemory(), keep  # The tracker adds to it.
        self._meter = PulseMeter(self._started_at)
        self._uplink = self._make_uplink(settings) if settings.uplink or settings.uplink_spool else None
        # Each needs a thread, and returns after `close`.
        self.workers = {"store": self.recorder.run} | ({"uplink": self._uplink.run} if self._uplink else {})

    def add(self, reports: Sequence[Report]) -> None:
        """Never waits."""
        self._busiest_pulses_per_s()
        self.recorder.add(reports, self.state.bundle.id)
        if self._uplink:
            self._uplink.add(reports)

    def remembered(self, name: str, kind: type[T], what: str) -> tuple[T | None, Callable[[T], None]]:
        """What was kept under this name, and the way to keep another."""
        file = StateFile(self.disk, [name], kind)

        def keep(record: T) -> None:
            try:
                file.save(record)
            except OSError as error:
                log.warning("%s will be forgotten at a restart: %s", what, error.strerror)

        return file.load(), keep

    def close(self) -> None:
        self.recorder.close()
        if self._uplink:
            self._uplink.close()

    def _make_uplink(self, s: Settings) -> "Uplink":
        from skerry.edge.uplink import iridium
        from skerry.edge.uplink.carriers import Carrier, Modem, Spool
        from skerry.edge.uplink.sender import Uplink

        carrier: Carrier
        if not s.uplink:
            carrier = Spool(Path(s.uplink_spool or ""))
        elif s.uplink_modem == "iridium":
            carrier = iridium.Iridium(ReopeningPort(s.uplink, s.uplink_baud or iridium.BAUD, s.dtr))
        else:
            carrier = Modem(ReopeningPort(s.uplink, s.uplink_baud or s.baud, s.dtr))
        return Uplink(
            carrier,
            self.disk,
            s.uplink_bytes,
            s.uplink_daily_bytes,
            lambda: self.state.bundle.id,
            lambda: self.recorder.health,
        )

    def _busiest_pulses_per_s(self) -> float:
        links = (loop.channel.link for loop in self._inputs)
        return self._meter.read(time.monotonic(), sum(link.records for link in links if link.input == "pulses"))

    def _demand(self) -> Demand:
        s = self._settings
        return Demand.of_line((s.pulses_baud or s.baud) if s.pulses else 0, self._busiest_pulses_per_s(), bool(s.audio))

    def _go_live(self, bundle: Bundle) -> None:
        for loop in self._inputs:
            loop.channel.check(bundle)
        for loop in self._inputs:
            loop.offered = bundle
        passed_at = time.monotonic() + PROBATION_S
        while not all(loop.adopted is bundle and loop.advanced_at > passed_at for loop in self._inputs):
            if time.monotonic() > passed_at + PATIENCE_S:
                raise SkerryError("the inputs stalled on the new bundle")
            for loop in self._inputs:
                loop.line.wake()
            time.sleep(0.05)

    def _status(self) -> Status:
        """Health and bundle ids, and nothing of what the box has heard: anyone on the line may ask."""
        update, uplink = self._updater.latest, self._uplink
        others = self._settings.results_withheld, uplink.problem if uplink else None
        bias = self.site_memory.learnt_bias if self._settings.pulses else None
        return Status(
            bundle=self.state.bundle.id,
            previous_bundle=self.state.record.previous,
            trial_bundle=update.bundle if update and update.state == "trial" else None,
            last_update=f"{update.bundle}: {update.state} {update.reason}".strip() if update else None,
            uptime_s=round(time.monotonic() - self._started_at, 1),
            vector_path=vector_path(),
            trusted_keys=len(self.state.trusted_keys),
            inputs=[loop.channel.link for loop in self._inputs],
            store=self.recorder.health,
            dropped_lines=self._dropped_lines(),
            problems=[*self.identity.problems, *self.state.problems, *filter(None, others)],
            bearing_bias_deg=round(bias.deg, 2) if bias else None,
            bearing_bias_error_deg=round(2 * bias.sigma_deg, 2) if bias else None,
        )
