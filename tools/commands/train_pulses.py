from pathlib import Path
from typing import Any

import click

from skerry.kernels.lstm import MAX_UNITS
from skerry.tools.commands import options
from skerry.tools.commands.training import base, epochs, output, run_job
from skerry.training.radar import job


@click.command()
@click.argument("tables", type=options.PATH, nargs=-1)
@output
@base
@click.option("--units", type=click.IntRange(4, MAX_UNITS), default=job.UNITS, help="In each LSTM layer.")
@epochs
@options.seed
@options.budgets
def train_pulses(tables: tuple[Path, ...], output: Path, **settings: Any) -> None:
    """Train the LSTM that tells direct pulses from echoes.

    TABLES are pulse tables with a `direct` column of 1 and 0, or folders of them. With none, scenes are simulated.

    \b
    Example:
      skerry train pulses labelled.csv -o site.skerry
    """
    options.spare_inputs(output, *tables)
    run_job(output, ["pulses"], job.train_pulses, tables=tables, **settings)
