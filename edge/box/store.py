"""The box's results and captures, in SQLite, within a size. docs/box-state.md has the tables.

The rules:
1. Every result is appended to `results`, whatever its kind, so that a commit touches few pages.
2. Room is made at the old end, a run of rows at a time. What is ashore goes first. After that a run is thinned
   (see tiers.py) into one compressed block of the next tier. Rows keep their ids, so each tier is a span of ids.
3. A row that is not ashore is counted in `losses` by the very transaction that drops it.
"""

import logging
import os
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import count, islice, takewhile
from pathlib import Path
from typing import NamedTuple, TypeAlias

import msgspec

from skerry.edge.box.messages import Cursor, Loss, Row
from skerry.edge.box.store_reading import end_of, pack_block, rows_after, unpack_block
from skerry.edge.box.tiers import Thinner, Tier, count_kinds
from skerry.edge.service.captures import Capture
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.files import sync_folder

PAGE = 4096
KINDS = ("audio", "pulses")
MOST_PULSE_BYTES = 8_000_000  # Of captures. They come by the second, and a week's ships need the rest.
ROW_BYTES = 256  # About what a row of `results` takes.
MAX_RUN = 2048  # Rows that are thinned at once. They take about 3 MB of memory.
# Of the first tier, fewer are. Their pages are then mostly in use again before the log is copied into the file, and
# are not written there twice.
FIRST_RUN = 512
NEWS_ROWS = 512  # Blocks of news are joined up to this. Small ones compress worse, and leave pages half empty.
# The tier that is furthest over its share gives way. News grows at the cost of the others, up to seven eighths.
SHARES = {Tier.SECONDS: 8, Tier.REPEATS: 1, Tier.MINUTES: 2, Tier.QUARTERS: 2, Tier.NEWS: 91}
NEW_ID = "lower(hex(randomblob(4)))"
# Each takes the store one format further. None rewrites a row, so none needs more than a few pages of the disk.
UPGRADES = (
    f"""
    CREATE TABLE about (id TEXT NOT NULL, pulled_capture INTEGER NOT NULL);
    CREATE TABLE results (id INTEGER PRIMARY KEY, unix_s REAL NOT NULL, bundle TEXT NOT NULL, report TEXT NOT NULL);
    CREATE TABLE captures (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, uncertainty REAL NOT NULL,
                           size INTEGER NOT NULL, capture BLOB NOT NULL);
    INSERT INTO about VALUES ({NEW_ID}, 0);
    """,
    # Format 1 did not count what it dropped, and may have marked captures as ashore that a twin's pull had fetched.
    """
    ALTER TABLE about ADD pulled_result INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE about ADD box TEXT;
    ALTER TABLE about ADD box_id TEXT;
    UPDATE about SET pulled_capture = 0;
    CREATE TABLE blocks (last INTEGER PRIMARY KEY, tier INTEGER NOT NULL, results INTEGER NOT NULL,
                         size INTEGER NOT NULL, block BLOB NOT NULL);
    CREATE INDEX tiers ON blocks (tier, last, results, size);
    CREATE INDEX ranks ON captures (kind, uncertainty, size);
    CREATE TABLE inherited (box TEXT NOT NULL, box_id TEXT NOT NULL, store TEXT NOT NULL,
                            result INTEGER NOT NULL, capture INTEGER NOT NULL);
    CREATE TABLE losses (loss TEXT, kind TEXT, count INTEGER NOT NULL, PRIMARY KEY (loss, kind)) WITHOUT ROWID;
    INSERT INTO losses SELECT 'earlier', 'results', id - 1 FROM (SELECT min(id) AS id FROM results) WHERE id > 1;
    """,
)
FORMAT = len(UPGRADES)
log = logging.getLogger("skerry")

Result: TypeAlias = tuple[float, str, str]  # The box's clock, the bundle's id, and the report as JSON.
Losses: TypeAlias = Counter[tuple[Loss, str]]


class Owner(NamedTuple):
    """A box. Its name may change, and its id does not."""

    name: str
    id: str


class Store:
    """The one connection that writes."""

    def __init__(self, path: Path, max_bytes: int, capture_bytes: int, owner: Owner) -> None:
        """A store that is of this format and this owner opens with no write, so a full disk can still be pulled."""
        self._path, self._log_pages = path, min(max_bytes // PAGE // 16, 1000)
        # The rest is for the log, which outgrows its limit by one transaction, and for the log's index.
        self._max_pages = max_bytes // PAGE - 4 * self._log_pages - 16
        capture_bytes = min(capture_bytes, max_bytes // 2)
        pulse_bytes = min(capture_bytes // 2, MOST_PULSE_BYTES)
        self._kind_bytes = {"pulses": pulse_bytes, "audio": capture_bytes - pulse_bytes}
        self.run_rows = min(self._log_pages * PAGE // (2 * ROW_BYTES), MAX_RUN)  # The most to add or thin at once.
        self.bars = dict.fromkeys(KINDS, -1.0)  # For each kind, the rank that a new capture must beat.
        self._thinners: dict[Tier, Thinner] = {}
        self._connect()
        try:
            self._take_over(owner)
        except BaseException:
            self._db.close()
            raise

    def add(
        self,
        results: Sequence[Result],
        captures: Sequence[Capture],
        pulled: Cursor | None = None,
        lost: Mapping[tuple[Loss, str], int] | None = None,
    ) -> None:
        """All or nothing. Rows up to `pulled` are ashore, and `lost` is what never reached the store."""
        if pulled:
            with self._db:
                self._db.execute(
                    "UPDATE about SET pulled_result = max(pulled_result, ?), pulled_capture = max(pulled_capture, ?)"
                    " WHERE id = ?",
                    (pulled.result, pulled.capture, pulled.store),
                )
        self._make_room(len(results) * ROW_BYTES)
        changed = set(KINDS if pulled else ())
        with self._db:
            self._db.executemany("INSERT INTO results (unix_s, bundle, report) VALUES (?, ?, ?)", results)
            self._count(lost or {})
            for capture in captures:
                if len(capture.data) >= self._kind_bytes[capture.kind]:
                    self._count({("captures", capture.kind): 1})
                    continue
                packed = msgspec.msgpack.encode(capture)
                row = (capture.kind, capture.rank, len(packed), packed)
                self._db.execute("INSERT INTO captures VALUES (NULL, ?, ?, ?, ?)", row)
                changed.add(capture.kind)
            bars = {kind: self._trim_captures(kind) for kind in changed}
        self.bars |= bars

    def losses(self) -> Losses:
        return Counter({(loss, kind): n for loss, kind, n in self._db.execute("SELECT loss, kind, count FROM losses")})

    def fit(self) -> None:
        """Drop what is over the sizes, which may have been lowered."""
        with self._db:
            self.bars = {kind: self._trim_captures(kind) for kind in KINDS}
        self._make_room(0)

    def shrink(self) -> None:
        """Give back the disk that `fit` freed. Nothing may be reading the store.

        SQLite keeps its free pages. A copy has none, and takes the file's place whole or not at all.
        """
        draft = self._path.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        if self._one("PRAGMA page_count") <= self._max_pages + 2 * self._log_pages:
            return
        try:
            self._db.execute("VACUUM INTO ?", [str(draft)])
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            if self._one("PRAGMA wal_checkpoint(TRUNCATE)"):  # The old file's log must never meet the new file.
                raise sqlite3.OperationalError("another program is reading it")
        except (sqlite3.OperationalError, OSError) as error:
            log.warning("the store stays over its size until the next start: %s", error)
            draft.unlink(missing_ok=True)
            return
        self._db.close()
        sync_folder(self._path.parent)
        draft.replace(self._path)
        sync_folder(self._path.parent)
        self._connect()

    def close(self) -> None:
        self._db.close()

    def _connect(self) -> None:
        self._db = sqlite3.connect(self._path)
        try:
            version = self._one("PRAGMA user_version")
            if version > FORMAT:
                raise SkerryError(f"{self._path.name} is from a newer version of Skerry, and is left as it is")
            self._db.executescript(
                f"PRAGMA page_size = {PAGE}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                f"PRAGMA wal_autocheckpoint = {self._log_pages}; PRAGMA journal_size_limit = {self._log_pages * PAGE};"
                "PRAGMA cache_size = 64; PRAGMA secure_delete = OFF;"
            )
            if version < FORMAT:
                self._db.executescript(f"BEGIN; {''.join(UPGRADES[version:])} PRAGMA user_version = {FORMAT}; COMMIT;")
        except BaseException:
            self._db.close()
            raise

    def _take_over(self, owner: Owner) -> None:
        """A store that another box wrote, or that names none, may have twins. It goes on under a new id."""
        before = Owner(*self._db.execute("SELECT box, box_id FROM about").fetchone())
        if before == owner:
            return
        with self._db:
            if before.id != owner.id:
                if (end := end_of(self._db)).result or end.capture:
                    origin = (*(before if before.id else owner), end.store, end.result, end.capture)
                    self._db.execute("INSERT INTO inherited VALUES (?, ?, ?, ?, ?)", origin)
                self._db.execute(f"UPDATE about SET id = {NEW_ID}")
            self._db.execute("UPDATE about SET box = ?, box_id = ?", owner)

    def _trim_captures(self, kind: str) -> float:
        # Sorted here: asked to sort, SQLite would copy every capture through a file on the card.
        query = "SELECT iif(captures.id <= pulled_capture, -1, uncertainty), captures.id, size FROM captures, about"
        rows = sorted(self._db.execute(f"{query} WHERE kind = ?", [kind]), reverse=True)
        total, least = 0, -1.0
        for worth, key, size in rows:
            if total + size > self._kind_bytes[kind]:
                self._db.execute("DELETE FROM captures WHERE id = ?", [key])
                self._count({("captures", kind): worth >= 0})
            else:
                total, least = total + size, worth
        largest = max((size for *_, size in rows), default=0)
        return least if total + largest > self._kind_bytes[kind] else -1.0

    def _make_room(self, size: int) -> None:
        while self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count") + size // PAGE > self._max_pages:
            thinners, self._thinners = self._thinners, {}  # If the transaction fails, what they saw must be forgotten.
            with self._db:
                if not self._give_way(thinners):
                    return
            self._thinners = thinners

    def _give_way(self, thinners: dict[Tier, Thinner]) -> bool:
        """Drop or thin one run, if there is any. The newest result always stays, so that ids never repeat."""
        pulled, newest = self._one("SELECT pulled_result FROM about"), end_of(self._db).result
        oldest = self._one("SELECT coalesce(min(id), 0) FROM results")
        run_end = min(oldest + min(self.run_rows, FIRST_RUN), newest) - 1
        ashore = "DELETE FROM blocks WHERE last = (SELECT min(last) FROM blocks) AND last <= ?"
        if self._db.execute(ashore, [pulled]).rowcount:
            return True
        if self._db.execute("DELETE FROM results WHERE id <= ?", [min(run_end, pulled)]).rowcount:
            return True

        sizes = {Tier(tier): n for tier, n in self._db.execute("SELECT tier, sum(size) FROM blocks GROUP BY tier")}
        sizes[Tier.SECONDS] = (newest - oldest) * ROW_BYTES
        tier = max(sizes, key=lambda tier: sizes[tier] / SHARES[tier])
        if not sizes[tier]:
            return False
        first, last = (oldest, run_end) if tier == Tier.SECONDS else self._oldest_blocks(tier)
        thinner = thinners.setdefault(tier, Thinner(Tier(tier + 1))) if tier < Tier.NEWS else None
        self._thin(tier, first, last, pulled, thinner)
        return True

    def _oldest_blocks(self, tier: Tier) -> tuple[int, int]:
        """The span of ids of as many as make up a run."""
        total, ends = 0, list[int]()
        query = "SELECT last, results FROM blocks WHERE tier = ? ORDER BY last"
        with closing(self._db.execute(query, [tier])) as blocks:
            for last, results in blocks:
                if (total := total + results) > self.run_rows and ends:
                    break
                ends.append(last)
        return self._one(f"SELECT coalesce(max(last), 0) + 1 FROM blocks WHERE last < {ends[0]}"), ends[-1]

    def _thin(self, tier: Tier, first: int, last: int, pulled: int, thinner: Thinner | None) -> None:
        """With no thinner, nothing stays."""
        with closing(rows_after(self._db, first - 1)) as stored:
            rows = list(takewhile(lambda row: row[0] <= last, stored))
        kept: list[Row] = []
        if thinner and rows:
            with closing(rows_after(self._db, last)) as following:
                kept = thinner.thin(rows, islice(following, self.run_rows))
        staying = {row[0] for row in kept}
        gone = (row for row in rows if row[0] > pulled and row[0] not in staying)
        self._count(count_kinds(gone, "news" if tier == Tier.NEWS else "routine"))
        if tier == Tier.SECONDS:
            self._db.execute("DELETE FROM results WHERE id <= ?", [last])
        else:
            span = f"FROM blocks WHERE last BETWEEN {first} AND {last}"
            self._count({("news", "damaged"): self._one(f"SELECT sum(results) {span}") - len(rows)})
            self._db.execute(f"DELETE {span}")
        if kept and tier + 1 == Tier.NEWS:
            kept = self._take_back_news(NEWS_ROWS - len(kept)) + kept
        if kept:
            block = pack_block(kept, Tier(tier + 1))
            row = (kept[-1][0], tier + 1, len(kept), len(block), block)
            self._db.execute("INSERT INTO blocks VALUES (?, ?, ?, ?, ?)", row)

    def _take_back_news(self, most: int) -> list[Row]:
        """The rows of the newest block of news, which then goes, unless they are more than this or damaged."""
        newest = "SELECT last, results FROM blocks WHERE tier = ? ORDER BY last DESC LIMIT 1"
        last, results = self._db.execute(newest, [Tier.NEWS]).fetchone() or (0, 0)
        if not 0 < results <= most:
            return []
        rows = unpack_block(*self._db.execute("SELECT last, tier, block FROM blocks WHERE last = ?", [last]).fetchone())
        if len(rows) != results:
            return []
        self._db.execute("DELETE FROM blocks WHERE last = ?", [last])
        return rows

    def _count(self, lost: Mapping[tuple[Loss, str], int]) -> None:
        if rows := [(*what, n) for what, n in lost.items() if n]:
            adding = "INSERT INTO losses VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"
            self._db.executemany(adding, rows)

    def _one(self, query: str) -> int:
        return int(self._db.execute(query).fetchone()[0])


def is_damage(error: Exception) -> bool:
    """As against a disk that is full or failing, where the file itself may be sound."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def is_full(error: Exception) -> bool:
    """A quota, or a limit on a file's size, comes as a failed write."""
    return getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)


def set_aside(path: Path) -> Path:
    """Keep a damaged store, and its log, under a name that is free."""
    kept = next(name for n in count(1) if not (name := path.with_suffix(f".damaged-{n}.sqlite")).exists())
    for tail in ("-wal", "-shm", ""):
        if os.path.lexists(f"{path}{tail}"):
            Path(f"{path}{tail}").rename(f"{kept}{tail}")
    return kept
