"""How long work reports on itself."""

from collections.abc import Callable
from typing import TypeAlias

# Called with the stage's name, the steps done, the most steps that there can be, and a note such as a score.
Progress: TypeAlias = Callable[[str, int, int, str], None]


def silent(stage: str, done: int, total: int, note: str) -> None:
    """Report nothing."""
