"""Makes the lofargram and the sound of each clip, one clip at a time, and keeps them in the page or beside it."""

import base64
import hashlib
import io
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import soundfile
import soxr
from matplotlib import colormaps
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from skerry.edge.sonar.windows import one_hydrophone
from skerry.firmware_bridge.audio.recording import AudioFile, CutShort
from skerry.firmware_bridge.errors import SkerryError, explain
from skerry.kernels import tpsw
from skerry.kernels.arrays import Floats
from skerry.tools.archive.workers import cores

LOOK = 1  # Raise it when previews change, so that those of an earlier page are not used again.
MOST_IN_PAGE = 100  # Clips, at about 80 kB each. More go in a folder.
BATCH = 64
RATE_HZ, BOTTOM_HZ, TOP_HZ = 8000, 8, 2000  # Lower down, swell and drift would set the picture's scale.
LONGEST_S, PLAYED_S = 120, 10  # Of the middle of a clip.
WIDTH, MOST_LINES, SMOOTHED_FRAMES = 640, 60, 8
FRAMES_AT_ONCE = 8  # They stay in the cache, and need no fresh pages of memory.
TICKS_HZ = (20, 50, 100, 200, 500, 1000, 1500)
SHADES, FAINTEST_DB, LEAST_TOP_DB = 16, 2, 9  # Over the background.
TPSW = 16, 2, 2.0  # Half width and gap in Hz, and threshold. A wider window would blacken the lowest tonals.
LOWEST_PLAYED_HZ = 30  # What is below cannot be heard, and would set the gain.
PLAYED_RMS, PLAYED_STEP = 12, 256  # In steps of 8 bits, which is all that FLAC then stores.
SOUNDS = ".sound"  # A hidden folder, so that no command takes them for recordings.
OURS = re.compile(r"[0-9a-f]{24}\.(png|flac|part)")

# Most tonals lie low, so the columns are even in the square root of frequency.
_ROOTS = BOTTOM_HZ**0.5, TOP_HZ**0.5
_COLUMN_HZ = (np.linspace(*_ROOTS, WIDTH, endpoint=False) ** 2).round().astype(int)
_HANN = np.hanning(RATE_HZ + 1)[:-1].astype(np.float32)
_PALETTE = colormaps["magma"](np.linspace(0, 1, SHADES), bytes=True)[:, :3].tobytes()
TICKS = [(hz, float(np.interp(hz**0.5, _ROOTS, (0, 1)))) for hz in TICKS_HZ]


class FileSpan(NamedTuple):
    """Some of a file. A clip is one or more, end to end."""

    path: str  # Absolute, so that a manifest finds it from any folder.
    start_s: float
    end_s: float | None  # None for the end of the file.


class Preview(NamedTuple):
    picture: str  # Addresses.
    sound: str
    seconds: float


class Previews:
    """With many clips, files go in a folder that is named after the page, and are used again while they hold."""

    def __init__(self, page: Path | None, clips: int, channel: int | None) -> None:
        self.folder, self._channel, self._used = None, channel, set[str]()
        if clips > MOST_IN_PAGE:
            if not page:
                raise SkerryError(f"{clips:,} passages need a folder beside the page, so write the page to a file")
            self.folder = page.with_name(f"{page.stem}_files")
            (self.folder / SOUNDS).mkdir(parents=True, exist_ok=True)

    def make(self, clips: Sequence[Sequence[FileSpan]]) -> Iterator[Preview | SkerryError]:
        """In order. Decoding, transforms and compression all let go of the GIL."""
        with ThreadPoolExecutor(cores()) as pool:
            for first in range(0, len(clips), BATCH):
                for made in pool.map(self._draw, clips[first : first + BATCH]):
                    yield made if isinstance(made, SkerryError) else self._keep(*made)
        for file in self.folder.rglob("*") if self.folder else ():
            if OURS.fullmatch(file.name) and file.stem not in self._used:
                file.unlink()

    def _files(self, name: str) -> tuple[Path, ...]:
        return (self.folder / f"{name}.png", self.folder / SOUNDS / f"{name}.flac") if self.folder else ()

    def _draw(self, parts: Sequence[FileSpan]) -> tuple[str, float, tuple[bytes, ...]] | SkerryError:
        """A name that changes if the audio does, its seconds, and the two contents unless the folder has them."""
        try:
            with explain(Path(parts[0].path).name):
                spans = _middle(parts)
                states = [(found.st_size, found.st_mtime_ns) for found in (Path(part.path).stat() for part in parts)]
                name = hashlib.sha256(ascii((LOOK, spans, states, self._channel)).encode()).hexdigest()[:24]
                seconds = round(sum(end_s - start_s for _, start_s, end_s in spans), 1)
                if self.folder and all(map(Path.exists, self._files(name))):
                    return name, seconds, ()
                samples = _read(spans, self._channel)
        except SkerryError as error:
            return error
        return name, seconds, (lofargram_png(samples), sound_flac(samples))

    def _keep(self, name: str, seconds: float, contents: tuple[bytes, ...]) -> Preview:
        if not self.folder:
            picture, sound = (base64.b64encode(content).decode() for content in contents)
            return Preview(f"data:image/png;base64,{picture}", f"data:audio/flac;base64,{sound}", seconds)
        self._used.add(name)
        for file, content in zip(self._files(name), contents, strict=False):
            file.with_suffix(".part").write_bytes(content)  # Not `whole_file`, which waits for the disk each time.
            file.with_suffix(".part").replace(file)
        folder = quote(os.fsencode(self.folder.name))
        return Preview(f"{folder}/{name}.png", f"{folder}/{SOUNDS}/{name}.flac", seconds)


def _middle(parts: Sequence[FileSpan]) -> list[tuple[str, float, float]]:
    """The parts, cut down to `LONGEST_S` in all."""
    lengths_s = []
    for path, start_s, end_s in parts:
        with AudioFile(path) as audio:
            lengths_s.append(max(min(end_s or np.inf, audio.stated_seconds) - start_s, 0))
    spans, skip_s = [], max(sum(lengths_s) - LONGEST_S, 0) / 2
    for (path, start_s, _), length_s in zip(parts, lengths_s, strict=True):
        if (from_s := max(skip_s, 0)) < (to_s := min(skip_s + LONGEST_S, length_s)):
            spans.append((path, start_s + from_s, start_s + to_s))
        skip_s -= length_s
    return spans


def _read(spans: Sequence[tuple[str, float, float]], channel: int | None) -> Floats:
    """One hydrophone's samples, at `RATE_HZ`."""
    found, offset = [np.zeros(0, np.float32)], None
    for path, start_s, end_s in spans:
        with AudioFile(path, channel) as audio:
            rate = audio.sample_rate
            resampler = soxr.ResampleStream(rate, RATE_HZ, 1) if rate != RATE_HZ else None
            size = rate if audio.channels > 1 else 10 * rate
            try:
                for block in one_hydrophone(audio.blocks(size, start_s, end_s), rate):
                    offset = block.mean() if offset is None else offset  # It would ring in the resampler.
                    found.append(resampler.resample_chunk(block - offset) if resampler else block - offset)
            except CutShort:
                pass  # Training uses what is there too.
            found.append(resampler.resample_chunk(found[0], last=True) if resampler else found[0])
    samples = np.concatenate(found)
    if len(samples) < RATE_HZ:
        raise SkerryError("it has less than a second of sound")
    samples /= max(samples.max(), -samples.min(), np.float32(1e-30))
    return samples


def lofargram_png(samples: Floats) -> bytes:
    """After TPSW, with frequency across and time down."""
    frames = sliding_window_view(samples, RATE_HZ)[:: RATE_HZ // 2]
    power = np.empty((len(frames), TOP_HZ - BOTTOM_HZ), np.float32)
    for first in range(0, len(frames), FRAMES_AT_ONCE):
        some = slice(first, first + FRAMES_AT_ONCE)
        spectra = np.fft.rfft(frames[some] * _HANN, norm="forward")  # With no norm, numpy works in doubles.
        # Each frame is whitened alone, so that one knock cannot outweigh its neighbours.
        power[some] = tpsw(np.abs(spectra[:, BOTTOM_HZ:TOP_HZ]), *TPSW) ** 2
    hop = -(-len(power) // MOST_LINES)
    lines = sliding_window_view(power, min(max(SMOOTHED_FRAMES, 3 * hop), len(power) // 2 + 1), axis=0)[::hop].mean(
        axis=2
    )
    # A column takes the loudest of its bins, so that a narrow tonal survives.
    levels_db = 10 * np.log10(np.maximum.reduceat(lines, _COLUMN_HZ - BOTTOM_HZ, axis=1) + 1e-12)
    top_db = max(np.percentile(levels_db, 99.7), LEAST_TOP_DB)
    shades = (SHADES * (levels_db - FAINTEST_DB) / (top_db - FAINTEST_DB)).clip(0, SHADES - 1).astype(np.uint8)
    picture = Image.fromarray(shades)
    picture.putpalette(_PALETTE)
    picture.save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue()


def sound_flac(samples: Floats) -> bytes:
    """The middle, made loud enough for a laptop. A hydrophone's own level is often 50 dB under full scale."""
    first = max(len(samples) - PLAYED_S * RATE_HZ, 0) // 2
    samples = samples[first : first + PLAYED_S * RATE_HZ]
    spectrum = np.fft.rfft(samples, norm="ortho")
    spectrum[: LOWEST_PLAYED_HZ * len(samples) // RATE_HZ] = 0
    audible = np.fft.irfft(spectrum, norm="ortho")
    steps = (audible * (PLAYED_RMS / max(float(audible.std()), 1e-9))).round().clip(-127, 127).astype(np.int16)
    soundfile.write(content := io.BytesIO(), steps * np.int16(PLAYED_STEP), RATE_HZ, format="FLAC")
    return content.getvalue()
