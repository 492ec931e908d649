import click

from skerry.tools.cli import Commands


@click.group(cls=Commands, names={"pulses": "The radar paper's", "sonar": "The sonar paper's"}, prefix="compare_")
def compare() -> None:
    """Run a paper's comparison of methods, with Skerry's beside them.

    \b
    Example:
      skerry compare sonar manifest.csv -o comparison.json
    """
