from pathlib import Path
from typing import Any

import click

from skerry.kernels.decimator import MAX_FACTOR
from skerry.tools.commands import options
from skerry.tools.commands.training import base, output, run_job
from skerry.training.sonar import job


@click.command()
@click.argument("source", type=options.PATH)
@output
@base
@click.option("--rate", "rate_hz", type=int, help="The rate that the model listens at, in Hz.  [default: 8000]")
@click.option(
    "--decimate",
    type=click.IntRange(1, MAX_FACTOR),
    help="Listen at the recordings' own rate divided by this; 1 is no decimation.",
)
@options.seed
@options.budgets
def train_sonar(source: Path, output: Path, **settings: Any) -> None:
    """Train the forest that names ships.

    SOURCE is a manifest with the columns path, label and recording, or a folder with a folder for each label.
    The score comes from audio that was held out; the model is then fitted on everything.

    \b
    Example:
      skerry train sonar manifest.csv -o harbour.skerry
    """
    options.spare_inputs(output, source)
    run_job(output, ["sonar"], job.train_sonar, source=source, **settings)
