"""What the commands that read pulse tables share."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import click

from skerry.firmware_bridge.progress import Progress, silent

LONG_BYTES = 1 << 28  # A table of this size takes some seconds.

columns = click.option(
    "--column",
    "columns",
    metavar="WHAT=COLUMN[:UNIT]",
    multiple=True,
    help="Where a pulse table keeps toa, rf, pw, pa, doa, emitter, pri or direct, if its header does not say: "
    "a heading or a number from 1, and a unit, as in toa=TOA:s. May be repeated.",
)


def progress_if_long(table: Path) -> AbstractContextManager[Progress]:
    if table.stat().st_size < LONG_BYTES:
        return nullcontext(silent)
    from skerry.tools.display import showing_progress  # Importing it takes longer than sorting a short table.

    return showing_progress()
