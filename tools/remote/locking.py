"""Lets one command at a time change the known boxes, or a pulled folder."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from skerry.firmware_bridge import SkerryError

TRY_S = 0.2  # SQLite does not notice Ctrl-C while it waits.


@contextmanager
def locked(path: Path, waiting: Callable[[], object] = lambda: None, patience_s: float = math.inf) -> Iterator[None]:
    """The lock is SQLite's, which works on every system and between threads, and ends with its process."""
    deadline = time.monotonic() + patience_s
    with ExitStack() as held:
        try:
            lock = held.enter_context(closing(sqlite3.connect(path, TRY_S)))
            if not _take(lock):
                waiting()
                while not _take(lock):
                    if time.monotonic() > deadline:
                        raise SkerryError(f"another command has held {path} for {patience_s:g} s")
        except sqlite3.Error as error:
            raise SkerryError(f"cannot lock {path}: {error}") from error
        yield


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
