"""Reads a recording in blocks, so that its length does not matter."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from skerry.firmware_bridge.audio.wav_length import LengthMended, wav_data
from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.files import FilePath
from skerry.kernels.arrays import Floats

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3", ".w64", ".rf64", ".caf", ".au"})
BLOCK = 1 << 16
NO_LENGTH = 1 << 62  # libsndfile gives more frames than this for a file that states none, and cannot seek in it.
SLACK_BYTES = 1024  # Some recorders always miscount by the size of their header.


class CutShort(SkerryError):
    """The audio broke off. What came before it is sound."""


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Read to the end of the audio, whatever length the header gives. A FLAC may give none."""
        return False


class AudioFile:
    """An open recording: one of its channels, counted from 1, or all of them. Errors leave its name to the caller."""

    def __init__(self, path: FilePath, channel: int | None = None) -> None:
        with ExitStack() as opened:
            file = opened.enter_context(Path(path).open("rb"))  # libsndfile calls a missing file a "system error".
            self._wav = wav_data(file) if file.seekable() else None
            source: str | bytes | LengthMended = os.fspath(path) if os.name == "nt" else os.fsencode(path)
            if self._wav and self._wav.unstated_bytes > SLACK_BYTES:
                source = LengthMended(file, self._wav)
            try:
                self._sound = opened.enter_context(_Stream(source))
            except soundfile.LibsndfileError as error:
                empty = file.seekable() and not file.seek(0, io.SEEK_END)
                cause = "the file is empty" if empty else f"not readable as audio: {error.error_string}"
                raise SkerryError(cause) from error
            if channel is not None and not 1 <= channel <= self._sound.channels:
                raise SkerryError(f"it has no channel {channel}, only {self._sound.channels}")
            self._opened = opened.pop_all()
        self._channel, self._is_16_bit = channel, self._sound.subtype == "PCM_16"
        self.sample_rate: int = self._sound.samplerate
        self.channels: int = self._sound.channels
        self.stated_seconds: float = self._sound.frames / self.sample_rate
        self.seconds_read = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def tags(self) -> dict[str, str]:
        """Such as `comment`, `artist` and `date`."""
        return dict(self._sound.copy_metadata())

    def blocks(self, size: int = BLOCK, start_s: float = 0, end_s: float = math.inf) -> Iterator[Floats]:
        """Float32 samples between two times, or to the end of the audio. Several channels come as columns."""
        first, last = (round(min(seconds * self.sample_rate, NO_LENGTH)) for seconds in (start_s, end_s))
        done, channels = 0, self._sound.channels
        try:
            if 0 < first < self._sound.frames < NO_LENGTH:
                done = self._sound.seek(first)
            while done < first and (skipped := len(self._sound.read(min(BLOCK, first - done), "float32"))):
                done += skipped
            while done < last and len(block := self._read(min(size, last - done))):
                if self._channel or channels == 1:
                    block = block[:, (self._channel or 1) - 1]
                if not (self._is_16_bit or np.isfinite(block).all()):
                    at = done + np.argwhere(~np.isfinite(block))[0, 0]
                    raise SkerryError(f"the audio holds NaN or infinity at {at / self.sample_rate:.3f} s")
                done += len(block)
                self.seconds_read = done / self.sample_rate
                yield block
        except soundfile.LibsndfileError as error:
            raise CutShort(f"the audio breaks off at {self.seconds_read:.1f} s: {error.error_string}") from error
        if done < last and self._wav and self._wav.unstated_bytes < -SLACK_BYTES:
            raise CutShort(f"the audio breaks off at {self.seconds_read:.1f} s: its header promises more")

    def _read(self, count: int) -> Floats:
        """With a column for each channel. numpy scales the commonest samples several times sooner than libsndfile."""
        block: Floats = self._sound.read(count, "int16" if self._is_16_bit else "float32", always_2d=True)
        return block * np.float32(1 / 32768) if self._is_16_bit else block


def audio_files(folder: Path) -> list[Path]:
    """The recordings under a folder, at any depth, without hidden ones."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES and path.is_file())
    return sorted(path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts))
