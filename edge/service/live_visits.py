"""On a thread of its own, tells of the ships in AIS, and joins the live results into visits that outlast a restart."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from skerry.edge.reports import AcousticPassage, Contact, Emitter, Report, Vessel, Visit
from skerry.edge.service.clocks import BoxClock, Reckoning
from skerry.edge.tracking.sound_matching import HeardPassage, Match
from skerry.edge.tracking.surroundings import SHIPS_REPEAT_S, Surroundings
from skerry.edge.tracking.visits import VisitLog, VisitMemory
from skerry.firmware_bridge.sources.source import LinkHealth

TICK_S = 1.2  # With no reports to wake it.
NEW_SHIPS_S = 2  # They are looked for this often.
MAX_WAITING = 256  # Lots of reports. Nearly all are repeated, so it is the oldest that give way.
SET_S = 1  # UTC has been set when it has moved this far from the steady clock.
KEEP_S = 600  # The visits in hand are written this often, to spare the card, and at once when one goes dark.
SPARE_NUMBERS = 16  # Each writing claims these in advance. A power cut skips them, and so no number is used twice.


class LiveVisits:
    """The log runs on the box's steady clock. `add` never waits, and `teach` waits for no disk."""

    def __init__(
        self,
        clock: BoxClock,
        surroundings: Surroundings,
        emit: Callable[[Sequence[Report]], None],
        site: str = "",
        memory: VisitMemory | None = None,
        keep: Callable[[VisitMemory], None] = lambda _: None,
    ) -> None:
        self._clock, self._output, self._keep = clock, emit, keep
        self._ships = ShipNews(surroundings, clock)
        self.advanced_at, lead_s, _ = clock.read()
        memory = memory or VisitMemory()
        memory.names.site = site
        self._log, self._lock = VisitLog(memory, lead_s), threading.Lock()
        self._waiting: deque[tuple[list[Report], float]] = deque(maxlen=MAX_WAITING)
        self._wake, self._closing = threading.Event(), False
        self._claimed, self._kept_at, self._is_unkept = memory.last_number, self.advanced_at, False
        self._dark = {update.visit for update in memory.recent if update.dark}

    def add(self, reports: Sequence[Report]) -> None:
        if wanted := [r for r in reports if isinstance(r, Vessel | Emitter | Contact | AcousticPassage | LinkHealth)]:
            self._waiting.append((list(wanted), self._clock.read()[1]))
            self._wake.set()

    def teach(self, heard: HeardPassage) -> Match | None:
        with self._lock:
            return self._log.teach(heard)

    def run(self) -> None:
        while not self._closing:
            self._wake.wait(TICK_S)
            self._output(self._ships.due())
            self._wake.clear()
            self.step()
        self._output(self._ships.all())
        self.step()
        with self._lock:
            updates = self._log.finish()
        if updates or self._is_unkept or self._claimed > self._log.last_number:
            self._remember(spare_numbers=0)
        self._say(updates)

    def close(self) -> None:
        self._closing = True
        self._wake.set()

    def step(self) -> None:
        updates: list[Visit] = []
        for _ in range(len(self._waiting)):
            reports, lead_s = self._waiting.popleft()
            with self._lock:
                self._follow(lead_s)
                updates += self._log.process(reports)
        self.advanced_at, lead_s, _ = self._clock.read()
        with self._lock:
            self._follow(lead_s)
            updates += self._log.wait(self.advanced_at + lead_s)
        dark = {update.visit for update in updates if update.dark and update.status == "here"}
        self._is_unkept |= bool(updates)
        is_due = self._is_unkept and self.advanced_at - self._kept_at > KEEP_S
        if is_due or self._log.last_number > self._claimed or dark - self._dark:
            self._remember(SPARE_NUMBERS)
        self._dark = (self._dark | dark) - {update.visit for update in updates if update.status != "here"}
        self._say(updates)

    def _follow(self, lead_s: float) -> None:
        if abs(lead_s - self._log.lead_s) > SET_S:
            self._log.set_clock(lead_s)

    def _remember(self, spare_numbers: int) -> None:
        with self._lock:
            memory = self._log.memory()
        self._claimed = memory.last_number = memory.last_number + spare_numbers
        self._kept_at, self._is_unkept = self.advanced_at, False
        self._keep(memory)

    def _say(self, updates: list[Visit]) -> None:
        if updates:
            name = self._clock.read()[2]
            self._output([replace(update, clock=name) for update in updates])


class ShipNews:
    """Each ship in AIS when it is first heard or named, and then once a minute."""

    def __init__(self, surroundings: Surroundings, clock: BoxClock) -> None:
        self._surroundings, self._clock = surroundings, clock
        self._told: set[tuple[int, str | None]] = set()
        self._looked_at = self._repeated_at = -math.inf

    def due(self) -> list[Vessel]:
        now = self._clock.steady()
        if now - self._repeated_at >= SHIPS_REPEAT_S:
            return self.all()
        return self._untold(now) if now - self._looked_at >= NEW_SHIPS_S else []

    def all(self) -> list[Vessel]:
        self._told, self._repeated_at = set(), self._clock.steady()
        return self._untold(self._repeated_at)

    def _untold(self, now: float) -> list[Vessel]:
        ships, self._looked_at = self._surroundings.ships(now, self._told), now
        self._told.update((ship.mmsi, ship.name) for ship in ships)
        return [Reckoning(self._clock).date(ship) for ship in ships]
