"""Options that several commands share."""

from pathlib import Path
from typing import get_args

import click

from skerry.edge.engines import Engine
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.port import DEFAULT_BAUD

PATH = click.Path(path_type=Path, readable=False)

bundle = click.option("--bundle", metavar="FILE", help="The models to use.  [default: the shipped bundle]")
engine = click.option(
    "--engine",
    type=click.Choice(get_args(Engine)),
    default="kernels",
    help="Skerry's kernels, or onnxruntime and treelite for reference.",
)
baud = click.option("--baud", type=click.IntRange(min=1), default=DEFAULT_BAUD, help="The line's speed.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Equal seeds give equal results.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
csv_output = click.option("-o", "--output", type=PATH, help="The CSV file to write.  [default: standard output]")


def spare_inputs(output: Path | None, *inputs: Path | str | None) -> None:
    """Refuse an output that would take the place of an input."""
    for path in inputs:
        if output and path and output.is_file() and Path(path).exists() and output.samefile(path):
            raise SkerryError(f"the output would overwrite the input {path}; choose another name")
