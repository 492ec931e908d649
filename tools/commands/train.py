import click

from skerry.tools.cli import Commands


@click.group(cls=Commands, names=("pulses", "sonar", "simulated"), prefix="train_")
def train() -> None:
    """Train a model, and write it into a new bundle.

    \b
    Example:
      skerry train sonar manifest.csv -o harbour.skerry
    """
