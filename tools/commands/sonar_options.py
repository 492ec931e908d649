"""Options that the commands which learn from recordings share."""

import os
from pathlib import Path

import click

from skerry.tools.commands.identify import channel
from skerry.tools.commands.options import PATH, Command
from skerry.training.sonar.tuning import MAX_TRIALS, Tuning


def reading(command: Command) -> Command:
    """The fields of a `Reading`, and where features are kept."""
    for option in [
        click.option("--no-cache", is_flag=True, help="Keep nothing for the next run."),
        click.option("--cache", type=PATH, help="Where features and studies are kept.  [default: ~/.cache/skerry]"),
        channel,
        click.option("--split-by", metavar="COLUMN", default="recording", help="What a score holds out whole."),
        click.option("--label", metavar="COLUMN", default="label", help="What to learn."),
    ]:
        command = option(command)
    return command


def tuning(command: Command) -> Command:
    for option in [
        click.option("--trials", type=click.IntRange(min=1), help=f"The most in a study.  [default: {MAX_TRIALS}]"),
        click.option("--storage", metavar="URL", help="Optuna's, to share the studies.  [default: in the cache]"),
        click.option("--tune", is_flag=True, help="Search for the best settings, inside each fold. Slow."),
    ]:
        command = option(command)
    return command


def cache_of(cache: Path | None, no_cache: bool) -> Path | None:
    return None if no_cache else cache or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skerry"


def tuning_of(tune: bool, storage: str | None, trials: int | None, cache: Path | None) -> Tuning | None:
    if not (tune or storage or trials):
        return None
    if cache and not storage:
        cache.mkdir(0o700, parents=True, exist_ok=True)
        storage = f"sqlite:///{cache.resolve() / 'studies.db'}"
    return Tuning(storage, trials or MAX_TRIALS)
