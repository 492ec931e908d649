"""Reads the store, for a pull or for thinning, and has the form of its blocks. store.py writes it."""

import bz2
import sqlite3
import zlib
from collections.abc import Generator
from contextlib import closing
from itertools import takewhile
from pathlib import Path

import msgspec

from skerry.edge.box.messages import Cursor, Origin, Parcel, Row
from skerry.edge.box.tiers import Tier
from skerry.firmware_bridge import SkerryError

PARCEL_BYTES = 256 << 10
_ROWS = msgspec.msgpack.Decoder(list[Row])


def end_of(db: sqlite3.Connection) -> Cursor:
    newest = "SELECT id, (SELECT max(id) FROM results), (SELECT max(id) FROM captures) FROM about"
    store, result, capture = db.execute(newest).fetchone()
    return Cursor(store, result or 0, capture or 0)


def read_origins(path: Path) -> list[Origin]:
    """Who wrote the rows, from the oldest on. The last is this box, up to the store's end."""
    with closing(_reader(path)) as db:
        inherited = db.execute("SELECT box, box_id, store, result, capture FROM inherited ORDER BY rowid")
        origins = [Origin(box, box_id, Cursor(*end)) for box, box_id, *end in inherited]
        box, box_id = db.execute("SELECT box, box_id FROM about").fetchone()
        return [*origins, Origin(box, box_id, end_of(db))]


def read_parcel(path: Path, after: Cursor, up_to: Cursor) -> Parcel:
    """Results first, and then captures, until the parcel is full."""
    parcel, room = Parcel([], []), PARCEL_BYTES
    with closing(_reader(path)) as db:
        db.execute("PRAGMA cache_size = 16")  # Each page is read once, and SQLite would keep 2 MB of them.
        db.execute("BEGIN")  # One view of the store, though rows may be moving between its tables.
        if db.execute("SELECT id FROM about").fetchone() != (after.store,):
            raise SkerryError("the box has started a new store; pull again")
        with closing(rows_after(db, after.result)) as rows:
            for row in takewhile(lambda row: row[0] <= up_to.result, rows):
                parcel.results.append(row)
                if (room := room - len(row[3])) < 0:
                    return parcel
        query = "SELECT id, capture FROM captures WHERE id > ? AND id <= ? ORDER BY id"
        for capture in db.execute(query, (after.capture, up_to.capture)):
            parcel.captures.append(capture)
            if (room := room - len(capture[1])) < 0:
                break
    return parcel


def pack_block(rows: list[Row], tier: Tier) -> bytes:
    """bzip2 saves a fifth of zlib's room in three times as long. That pays only for news, which stays."""
    packed = msgspec.msgpack.encode(rows)
    return bz2.compress(packed, 1) if tier == Tier.NEWS else zlib.compress(packed)  # Level 1 takes 1.2 MB of memory.


def unpack_block(last: int, tier: int, block: bytes) -> list[Row]:
    try:
        return _ROWS.decode((bz2 if tier == Tier.NEWS else zlib).decompress(block))
    except (zlib.error, OSError, ValueError):
        return [(last, 0, "", "a block of results, ending here, was damaged")]


def rows_after(db: sqlite3.Connection, key: int) -> Generator[Row, None, None]:
    """In order. Every block is older than every row of `results`."""
    for block in db.execute("SELECT last, tier, block FROM blocks WHERE last > ? ORDER BY last", [key]):
        yield from (row for row in unpack_block(*block) if row[0] > key)
    yield from db.execute("SELECT id, unix_s, bundle, report FROM results WHERE id > ? ORDER BY id", [key])


def _reader(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
