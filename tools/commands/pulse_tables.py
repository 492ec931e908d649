"""What the commands that read pulse tables share."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from skerry.firmware_bridge.progress import Progress

LONG_S = 3

columns = click.option(
    "--column",
    "columns",
    metavar="WHAT=COLUMN[:UNIT]",
    multiple=True,
    help="Where a pulse table keeps toa, rf, pw, pa, doa, emitter, pri or direct, if its header does not say: "
    "a heading or a number from 1, and a unit, as in toa=TOA:s. May be repeated.",
)


@contextmanager
def progress_if_long() -> Iterator[Progress]:
    """Shows nothing until the work has gone on for a while."""
    shown: Progress | None = None
    started: float | None = None

    def progress(stage: str, done: int, total: int, note: str) -> None:
        nonlocal shown, started
        started = started or time.process_time()
        if not shown and time.process_time() > started + LONG_S:
            from skerry.tools.display import showing_progress  # Importing it takes longer than a short table does.

            shown = stack.enter_context(showing_progress())
        if shown:
            shown(stage, done, total, note)

    with ExitStack() as stack:
        yield progress
