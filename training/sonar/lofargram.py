"""A recording's spectra along time, as a bundle's pipeline sees them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skerry.edge import ShipIdentifier
from skerry.edge.bundle import BundleSource
from skerry.edge.sonar.lofar import LOWEST_BIN, describe, spectrum
from skerry.edge.sonar.windows import AudioWindows
from skerry.firmware_bridge.audio_file import AudioFile
from skerry.firmware_bridge.errors import SkerryError, explain
from skerry.firmware_bridge.files import FilePath
from skerry.kernels.arrays import Array, Floats


@dataclass(frozen=True)
class Lofargram:
    line_s: float  # The time that one line covers.
    frequencies_hz: Array
    before: Floats  # Magnitudes, shaped (lines, frequencies).
    after: Floats  # The same after TPSW: the background is 1.
    windows: Array  # What `ShipIdentifier` says of every window: start_s, label, confidence.


def lofargram(path: FilePath, bundle: BundleSource = None, max_lines: int = 1200) -> Lofargram:
    """A line for each window, or for a long recording the mean of as many windows as keep it within `max_lines`."""
    identifier, named = ShipIdentifier(bundle), []
    settings = identifier.settings

    def windows() -> Iterator[Floats]:
        with AudioFile(path) as audio:
            cutter = AudioWindows(settings, audio.sample_rate)
            for block in audio.blocks():
                named.append(identifier.process(block, audio.sample_rate))
                yield from cutter.process(block)
            named.append(identifier.finish())
            yield from cutter.finish()

    sums, each = np.zeros((max_lines // 2 * 2, 2, settings.bins), np.float32), 1
    counts = np.zeros(len(sums), np.float32)
    with explain(path):
        for i, window in enumerate(windows()):
            if i == each * len(sums):  # The length is not known until the end, so lines are paired as they run out.
                for values in (sums, counts):
                    values[:] = np.concatenate([values[::2] + values[1::2], 0 * values[::2]])
                each *= 2
            line = spectrum(window, settings)
            sums[i // each] += line, describe(line, settings)[: settings.bins]
            counts[i // each] += 1
        if not counts.any():
            raise SkerryError(f"too short; a window takes {settings.window_s:g} s")
    means = sums[counts > 0] / counts[counts > 0, None, None]
    hz = (LOWEST_BIN + np.arange(settings.bins)) * settings.rate_hz / settings.fft_size
    return Lofargram(each * settings.window_s, hz, means[:, 0], means[:, 1], np.concatenate(named))
