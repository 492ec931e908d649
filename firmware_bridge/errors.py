"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class SkerryError(ValueError):
    """Something that the user can put right. The message is one line, and names the cause."""


@contextmanager
def explain(subject: object) -> Iterator[None]:
    """Say what an error inside the block was about."""
    try:
        yield
    except SkerryError as error:
        raise type(error)(f"{subject}: {error}") from error
    except OSError as error:
        raise SkerryError(f"{subject}: {error.strerror or error}") from error
