"""Checks that this machine gets the answers that a bundle recorded when it was exported."""

import numpy as np

from skerry.edge.bundle import Bundle
from skerry.edge.lofar import describe, spectrum
from skerry.edge.pulse_sorter import PulseSorter
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import Forest
from skerry.kernels.arrays import Array

TOLERANCE = 1e-3


def run_test_vectors(bundle: Bundle) -> None:
    pulses, sonar, lofar = bundle.pulses.arrays, bundle.sonar.arrays, bundle.sonar.card.lofar
    _expect("pulse", PulseSorter(bundle).process(pulses["test.pulses"])["p_direct"], pulses["test.p_direct"])
    # The two halves are checked apart, because FFTs round differently and a tree can turn on the last bit.
    features = describe(spectrum(sonar["test.audio"].astype(np.float32), lofar), lofar)
    _expect("spectrum", features, sonar["test.rows"][0])
    _expect("forest", Forest(bundle.sonar.arrays).predict(sonar["test.rows"]), sonar["test.probabilities"])


def _expect(name: str, found: Array, expected: Array) -> None:
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=0, atol=TOLERANCE):
        raise SkerryError(f"the bundle's {name} test vector gives a different answer on this machine")
