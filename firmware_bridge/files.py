"""Writes a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from skerry.firmware_bridge.errors import SkerryError

FilePath: TypeAlias = str | os.PathLike[str]


@contextmanager
def whole_file(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a draft that takes the place of `path` if the block ends well, and otherwise vanishes."""
    if Path(path).exists() and not Path(path).is_file():  # A pipe or a device must not be replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".skerry-{os.urandom(6).hex()}.part")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise SkerryError(f"cannot write {path}: {error.strerror}") from error
    try:
        with file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
