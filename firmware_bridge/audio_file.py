"""Reads a recording in blocks, so that its length does not matter."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.files import FilePath
from skerry.kernels.arrays import Floats

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3", ".w64", ".rf64", ".caf", ".au"})
BLOCK = 1 << 16


class CutShort(SkerryError):
    """The audio broke off. What came before it is sound."""


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Read to the end of the audio, whatever length the header gives. A FLAC may give none."""
        return False


class AudioFile:
    """An open recording. Its errors leave the file's name to the caller."""

    def __init__(self, path: FilePath) -> None:
        with Path(path).open("rb"):  # libsndfile would call a missing file a "system error".
            try:
                self._sound = _Stream(bytes(Path(path)))
            except soundfile.LibsndfileError as error:
                raise SkerryError(f"not readable as audio: {error.error_string}") from error
        self.sample_rate: int = self._sound.samplerate
        self.stated_seconds: float = self._sound.frames / self.sample_rate

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sound.close()

    def blocks(self, size: int = BLOCK) -> Iterator[Floats]:
        """Float32 samples, with the channels mixed."""
        done = 0
        try:
            while len(block := self._sound.read(size, "float32")):
                if not np.isfinite(block).all():
                    at = done + np.argwhere(~np.isfinite(block))[0, 0]
                    raise SkerryError(f"the audio holds NaN or infinity at {at / self.sample_rate:.3f} s")
                done += len(block)
                yield block if block.ndim == 1 else block.mean(axis=1)
        except soundfile.LibsndfileError as error:
            raise CutShort(f"the audio breaks off at {done / self.sample_rate:.1f} s: {error.error_string}") from error


def audio_files(folder: Path) -> list[Path]:
    """The recordings under a folder, at any depth, without hidden ones."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES and path.is_file())
    return sorted(path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts))
