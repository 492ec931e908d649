"""Streams a clip through the box's own code, and keeps its features for the next run."""

import hashlib
import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skerry.edge.sonar.lines import TOP_HZ, SteadyLines
from skerry.edge.sonar.lofar import Lofar, LofarSettings
from skerry.edge.sonar.pooling import Pool
from skerry.edge.sonar.signature import MOST_LINES, signature_of
from skerry.edge.sonar.spectrogram import fine_spectra
from skerry.edge.sonar.windows import AudioWindow, AudioWindows, as_columns
from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.files import whole_file
from skerry.kernels.arrays import Array, Floats
from skerry.kernels.sonar.cutter import WindowCutter
from skerry.kernels.sonar.spectra import Frames
from skerry.training.sonar.duplicates import spectrum_mark, waveform_mark
from skerry.training.sonar.recordings import Clip

FORMAT = 3  # Raise it with any change to what the features of some audio are.
MAX_CACHE_BYTES = 4 << 30  # Some 500 hours.
SIGNATURE_S = 300  # From the middle of a longer clip. A ship seldom holds its speed for more.

log = logging.getLogger("skerry")


def window_type(settings: LofarSettings) -> np.dtype[np.void]:
    """`time` is in windows from the clip's start. Only windows at a whole time have `marks`."""
    return np.dtype([("time", "f8"), ("fault", "?"), ("marks", "u8", 2), ("features", "f4", settings.features)])


class ClipFeatures(NamedTuple):
    windows: Array
    signature: Floats


class _Spans:
    """Takes from a clip's windows what a box pools for a passage's signature."""

    def __init__(self, clip: Clip) -> None:
        self._rate, self._first_s = clip.sample_rate, (clip.seconds - SIGNATURE_S) / 2
        self._spans: list[Pool] = []
        self._top_hz = min(TOP_HZ, int(0.45 * self._rate))
        self._lines, self._channel = SteadyLines(self._top_hz), 0

    def add(self, start_s: int, window: AudioWindow) -> None:
        if window.fault or len(self._spans) >= SIGNATURE_S or start_s < self._first_s < np.inf:
            self._channel = 0
            return
        if window.channel != self._channel:
            self._frames, self._fine, self._channel = Frames(self._rate), fine_spectra(), window.channel
        self._frames.add(window.raw, window.offset)
        heights, fine = self._lines.add(self._frames.magnitudes(self._top_hz), None), self._fine.add(self._frames)
        self._spans.append(Pool(start_s, 1, np.zeros(0, np.float32), heights, int(fine is not None), fine, None))

    def signature(self, top_hz: float) -> Floats:
        return signature_of(self._spans, top_hz) if self._spans else np.zeros((2, MOST_LINES), np.float32)


def clip_features(clip: Clip, settings: LofarSettings, overlap: int) -> ClipFeatures:
    """A window starts `overlap` times a second."""
    lofar, rate, kind = Lofar(settings), clip.sample_rate, window_type(settings)
    phases, spans = [AudioWindows(settings, rate, keep_raw=not phase) for phase in range(overlap)], _Spans(clip)
    markers: defaultdict[int, WindowCutter] = defaultdict(lambda: WindowCutter(rate))
    marks: defaultdict[int, list[int]] = defaultdict(list)  # For each channel.
    counts = [0] * overlap
    windows, done = [], 0
    for block in clip.blocks():
        for channel, column in enumerate(as_columns(block).T, 1):
            marks[channel] += markers[channel].cut(column, lambda raw, *_: waveform_mark(raw))
        for phase, cutter in enumerate(phases):
            for window in cutter.process(block[max(phase * rate // overlap - done, 0) :]):
                samples, fault, channel, *_ = window
                if not phase:
                    spans.add(counts[0], window)
                row = lofar.describe(lofar.line(samples))
                own_marks = (0, 0) if phase else (marks[channel][counts[0]], spectrum_mark(row[: settings.cells]))
                windows.append((counts[phase] + phase / overlap, bool(fault), own_marks, row))
                counts[phase] += 1
        done += len(block)
    return ClipFeatures(np.array(sorted(windows, key=lambda window: window[0]), kind), spans.signature(settings.top_hz))


class FeatureCache:
    """A file for each clip and its settings. Anything in the folder may be deleted at any time."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder and folder / "features"

    def features(self, clip: Clip, settings: LofarSettings, overlap: int) -> ClipFeatures:
        if not (self._folder and clip.version):
            return clip_features(clip, settings, overlap)
        key = hashlib.sha256(ascii((FORMAT, clip.version, settings, overlap)).encode()).hexdigest()
        path = self._folder / f"{key}.npy"
        with suppress(OSError, ValueError, EOFError), path.open("rb") as stored:
            kept = ClipFeatures(np.load(stored), np.load(stored))
            if kept.windows.dtype == window_type(settings) and kept.signature.shape == (2, MOST_LINES):
                path.touch()
                return kept
        found = clip_features(clip, settings, overlap)
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)  # A ship's signature may be a secret.
            with whole_file(path) as file:
                np.save(file, found.windows)
                np.save(file, found.signature)
        except (OSError, SkerryError) as error:
            log.warning("going on without the cache: %s", error)
            self._folder = None
        return found

    def trim(self) -> None:
        """Delete the files that were used longest ago, down to the limit."""
        total = 0
        with suppress(OSError):  # Another run may be trimming too.
            paths = self._folder.glob("?" * 64 + ".npy") if self._folder else ()
            for path in sorted(paths, key=lambda path: -path.stat().st_mtime):
                if (total := total + path.stat().st_size) > MAX_CACHE_BYTES:
                    path.unlink()
