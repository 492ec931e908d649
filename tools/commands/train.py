import click

from skerry.tools.cli import Commands

KINDS = {
    "pulses": "The LSTM that tells direct pulses from echoes",
    "sonar": "The model that names ships",
    "simulated": "Both, from simulation alone, as the shipped bundle was",
}


@click.group(cls=Commands, names=KINDS, prefix="train_")
def train() -> None:
    """Train a model, and write it into a new bundle.

    \b
    Example:
      skerry train sonar manifest.csv -o harbour.skerry
    """
