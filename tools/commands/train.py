from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from skerry.edge import Bundle
from skerry.firmware_bridge.files import whole_file
from skerry.kernels.decimator import MAX_FACTOR
from skerry.kernels.lstm import MAX_UNITS
from skerry.tools.commands import options
from skerry.tools.display import say, show_card, showing_progress
from skerry.training import jobs

output = click.option("-o", "--output", type=options.PATH, required=True, help="The bundle to write.")
epochs = click.option(
    "--epochs", type=click.IntRange(min=1), default=jobs.EPOCHS, help="The most to run; it may stop early."
)
base = click.option("--bundle", metavar="FILE", help="Where the other model comes from.  [default: the shipped bundle]")


@click.group()
def train() -> None:
    """Train a model, and write it into a new bundle.

    \b
    Example:
      skerry train sonar manifest.csv -o harbour.skerry
    """


@train.command()
@click.argument("tables", type=options.PATH, nargs=-1)
@output
@base
@click.option("--units", type=click.IntRange(4, MAX_UNITS), default=jobs.UNITS, help="In each LSTM layer.")
@epochs
@options.seed
@options.budgets
def pulses(tables: tuple[Path, ...], output: Path, **settings: Any) -> None:
    """Train the LSTM that tells direct pulses from echoes.

    TABLES are pulse tables with a `direct` column of 1 and 0, or folders of them. With none, scenes are simulated.

    \b
    Example:
      skerry train pulses labelled.csv -o site.skerry
    """
    options.spare_inputs(output, *tables)
    _train(output, ["pulses"], jobs.train_pulses, tables=tables, **settings)


@train.command()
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
def sonar(source: Path, output: Path, **settings: Any) -> None:
    """Train the forest that names ships.

    SOURCE is a manifest with the columns path, label and recording, or a folder with a folder for each label.
    The score comes from audio that was held out; the model is then fitted on everything.

    \b
    Example:
      skerry train sonar manifest.csv -o harbour.skerry
    """
    options.spare_inputs(output, source)
    _train(output, ["sonar"], jobs.train_sonar, source=source, **settings)


@train.command()
@output
@epochs
@options.seed
@options.budgets
def simulated(output: Path, **settings: Any) -> None:
    """Train both models from simulation, as the shipped bundle was.

    \b
    Example:
      skerry train simulated -o fresh.skerry --seed 0
    """
    _train(output, ["pulses", "sonar"], jobs.train_simulated, **settings)


def _train(output: Path, models: list[str], job: Callable[..., Bundle], **settings: Any) -> None:
    limits = settings.pop("pulse_budget_ms"), settings.pop("audio_budget_ms")
    # The file is opened first, so that a bad path is known before the work and not after it.
    with whole_file(output) as file, showing_progress() as progress:
        bundle = job(progress=progress, **settings)
        bundle = replace(bundle, budget=options.budget_of(bundle, *limits))
        file.write(bundle.to_bytes())
    for name in models:
        show_card(f"The {name} model", getattr(bundle, name).card)
    say(f"Wrote bundle {bundle.id} to {output}")
