"""Feeds the store from a thread of its own, in batches. No fault of the disk reaches the inputs."""

import logging
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import msgspec

from skerry.edge.box.messages import Cursor, Loss, StoreHealth
from skerry.edge.box.store import KINDS, Losses, Owner, Result, Store, is_damage, is_full, set_aside
from skerry.edge.box.tiers import Tier, kind_of, standing
from skerry.edge.box.updater import Busy
from skerry.edge.reports import Report
from skerry.edge.service.captures import Capture
from skerry.firmware_bridge import SkerryError

BATCH_S = 0.7  # With the time that a card takes to sync, a result is safe within a second.
# A result waits for a failing disk only if fewer than this do, so that the last of the room is left to news.
MAX_SECONDS, MAX_UPDATES, MAX_RESULTS = 4096, 7168, 8192
MAX_CAPTURES = 4  # Of each kind, in a batch.
log = logging.getLogger("skerry")


class Recorder:
    def __init__(self, path: Path, max_bytes: int, capture_bytes: int, owner: Owner) -> None:
        self.path, self._sizes, self._owner = path, (max_bytes, capture_bytes), owner
        self._problem: str | None = None
        self._losses: Losses | None = None  # As the store has them. None until it has been opened as this box's.
        self._unwritten_losses: Losses = Counter()
        # An empty file, which even a full disk has room for. It stands while results wait that could not be written.
        self._backlog_mark = path.with_suffix(".backlog")
        self._marked = self._backlog_mark.exists()
        self._unwritten_losses["news", "backlog of unknown size"] += self._marked
        self._file = threading.Lock()  # Held to read the store, and to replace its file.
        self._store: Store | None = None
        self._bars = dict.fromkeys(KINDS, -1.0)
        self._results: deque[Result] = deque()
        self._captures: dict[str, list[Capture]] = {kind: [] for kind in KINDS}
        self._pulled: Cursor | None = None
        self._reader_error: Exception | None = None
        self._closing = self._hurried = False
        self._rounds = 0
        self._changed = threading.Condition()

    @property
    def health(self) -> StoreHealth:
        with self._changed:
            losses = (self._losses or Counter()) + self._unwritten_losses
            return StoreHealth.of(losses, self._problem, counted=self._losses is not None)

    def add(self, reports: Sequence[Report], bundle_id: str) -> None:
        now = round(time.time(), 3)
        rows = [(now, getattr(report, "bundle", bundle_id), msgspec.json.encode(report).decode()) for report in reports]
        with self._changed:
            was_idle = not self._has_work()
            for report, row in zip(reports, rows, strict=True):
                if len(self._results) >= MAX_SECONDS and (loss := _turned_away(report, len(self._results))):
                    self._unwritten_losses[loss, kind_of(report)] += 1
                else:
                    self._results.append(row)
            if was_idle or self.is_filling():
                self._changed.notify_all()

    def offer(self, kind: str, rank: float, make: Callable[[], Capture]) -> None:
        waiting = self._captures[kind]
        bar = waiting[-1].rank if len(waiting) == MAX_CAPTURES else self._bars[kind]
        if self._sizes[1] and rank > bar:
            capture = make()
            with self._changed:
                if not self._has_work():
                    self._changed.notify_all()
                best = sorted([*self._captures[kind], capture], key=lambda capture: -capture.rank)
                self._captures[kind] = best[:MAX_CAPTURES]

    def release(self, pulled: Cursor) -> None:
        """The rows up to here are ashore."""
        with self._changed:
            self._pulled = pulled
            self._changed.notify_all()

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Yield the store's path, once what waits has been written. Damage that a reader finds is dealt with."""
        self._hurry()
        self._hurry()  # The first round may have been under way, and missed the newest results.
        if self._losses is None and self._problem:
            raise SkerryError(f"the box cannot open its store: {self._problem}")
        if self._losses is None or not self._file.acquire(blocking=False):
            raise Busy("the box is making its store ready")
        try:
            try:
                yield self.path
            finally:
                self._file.release()
        except sqlite3.Error as error:
            self._reader_error = error if is_damage(error) else None
            self._hurry()
            raise SkerryError(f"the box cannot read its store: {error}") from error

    def close(self) -> None:
        """Make `run` write what waits, and return."""
        with self._changed:
            self._closing = self._hurried = True
            self._changed.notify_all()

    def run(self) -> None:
        closing = False
        while not closing:
            with self._changed:
                if self._rounds:
                    self._changed.wait_for(lambda: self._hurried or self._has_work())
                    self._changed.wait_for(lambda: self._hurried or self.is_filling(), BATCH_S)
                closing, self._hurried = self._closing, False
            while self._write():
                pass
            with self._changed:
                self._rounds += 1
                self._changed.notify_all()
        self._shut()

    def _hurry(self) -> None:
        with self._changed:
            rounds, self._hurried = self._rounds, True
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._rounds > rounds, 1)

    def _has_work(self) -> bool:
        return bool(self._results or self._pulled or any(self._captures.values()))

    def is_filling(self) -> bool:
        return len(self._results) > MAX_SECONDS // 4 and not self._problem

    def _write(self) -> bool:
        """One transaction. Return whether it had to leave results waiting."""
        with self._changed:
            captures = [capture for kind in KINDS for capture in self._captures[kind]]
            self._captures = {kind: [] for kind in KINDS}
        try:
            try:
                more = self._add(captures)
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                self._start_anew(error)
                more = self._add(captures)
        except (sqlite3.Error, OSError, SkerryError) as error:
            if not self._problem:
                log.warning("results cannot be stored: %s", error)
            with self._changed:
                self._problem = str(error)
                self._unwritten_losses.update(("captures", capture.kind) for capture in captures)
            if not is_full(error):  # A full disk might have no room to open the store again, for a pull.
                self._shut()
            self._mark_backlog(self._marked or bool(self._results))
            return False
        self._problem = None
        self._mark_backlog(self._marked and more)
        return more

    def _mark_backlog(self, marked: bool) -> None:
        if marked != self._marked:
            with suppress(OSError):
                self._backlog_mark.touch() if marked else self._backlog_mark.unlink(missing_ok=True)
                self._marked = marked

    def _add(self, captures: Sequence[Capture]) -> bool:
        if error := self._reader_error:
            self._reader_error = None
            raise error
        store = self._store or self._open()
        with self._changed:
            results, more = list(islice(self._results, store.run_rows)), len(self._results) > store.run_rows
            pulled, self._pulled, lost = self._pulled, None, self._unwritten_losses.copy()
        store.add(results, captures, pulled, lost)
        self._bars, losses = store.bars, store.losses()
        with self._changed:
            self._losses = losses
            self._unwritten_losses -= lost
            for _ in results:
                self._results.popleft()
        return more

    def _open(self) -> Store:
        with self._file:
            self._store = store = Store(self.path, *self._sizes, self._owner)
            try:
                store.fit()
                if self._losses is None:  # Only once, or a full disk would be written to again with every batch.
                    store.shrink()
            finally:
                self._losses = store.losses()
        return store

    def _start_anew(self, damage: Exception) -> None:
        self._shut()
        with self._file:
            log.warning("the store is damaged (%s), and is kept as %s", damage, set_aside(self.path))
            with self._changed:
                self._unwritten_losses["stores", "damaged"] += 1 + (self._losses or Counter())["stores", "damaged"]
                self._losses = None

    def _shut(self) -> None:
        if self._store:
            with suppress(sqlite3.Error):
                self._store.close()
        self._store = None


def _turned_away(report: Report, waiting: int) -> Loss | None:
    """What it would be to lose this report, if there is no room for it. An update on a thing may be its only one."""
    tier = standing(report)
    if isinstance(tier, Tier) and tier < Tier.NEWS:
        return "routine"
    return "news" if waiting >= (MAX_RESULTS if tier is Tier.NEWS else MAX_UPDATES) else None
