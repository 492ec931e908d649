"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from skerry.edge.bundle import Budget, Bundle
from skerry.edge.engines import Engine
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.port import DEFAULT_BAUD

Command = TypeVar("Command", bound=Callable[..., Any])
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
key = click.option("--key", metavar="FILE", required=True, help="A private key that the boxes trust.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
csv_output = click.option("-o", "--output", type=PATH, help="The CSV file to write.  [default: standard output]")


def spare_inputs(output: Path | None, *inputs: Path | str | None) -> None:
    """Refuse an output that would take the place of an input."""
    for path in inputs:
        if output and path and output.is_file() and Path(path).exists() and output.samefile(path):
            raise SkerryError(f"the output would overwrite the input {path}; choose another name")


def budgets(command: Command) -> Command:
    for name, what in [("--audio-budget-ms", "an audio window"), ("--pulse-budget-ms", "a frame of pulses")]:
        limit = click.FloatRange(min=0, max=1e9, min_open=True)
        command = click.option(name, type=limit, help=f"The p99 for {what}.  [default: the bundle's]")(command)
    return command


def budget_of(bundle: Bundle, pulse_budget_ms: float | None, audio_budget_ms: float | None) -> Budget:
    return Budget(pulse_budget_ms or bundle.budget.pulse_frame_ms, audio_budget_ms or bundle.budget.audio_window_ms)


def boxes(command: Command) -> Command:
    """How to reach one box or several."""
    timeout = click.option(
        "--timeout", type=click.FloatRange(min=0, min_open=True), default=30.0, help="Seconds of silence to bear."
    )
    ports = click.option(
        "--port", "ports", metavar="PORT", required=True, multiple=True, help="A box's control line; may be repeated."
    )
    return ports(baud(timeout(command)))
