"""What the training commands share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from skerry.edge import Bundle
from skerry.firmware_bridge.files import whole_file
from skerry.tools.commands import options
from skerry.tools.display import say, show_card, showing_progress
from skerry.training.radar.job import EPOCHS

output = click.option("-o", "--output", type=options.PATH, required=True, help="The bundle to write.")
epochs = click.option(
    "--epochs", type=click.IntRange(min=1), default=EPOCHS, help="The most to run; it may stop early."
)
base = click.option("--bundle", metavar="FILE", help="Where the other model comes from.  [default: the shipped bundle]")


def run_job(output: Path, models: list[str], job: Callable[..., Bundle], **settings: Any) -> None:
    limits = settings.pop("pulse_budget_ms"), settings.pop("audio_budget_ms")
    # The file is opened first, so that a bad path is known before the work and not after it.
    with whole_file(output) as file, showing_progress() as progress:
        bundle = job(progress=progress, **settings)
        bundle = replace(bundle, budget=options.budget_of(bundle, *limits))
        file.write(bundle.to_bytes())
    for name in models:
        show_card(f"The {name} model", getattr(bundle, name).card)
    say(f"Wrote bundle {bundle.id} to {output}")
