"""Checks that this machine gets the answers that a bundle recorded when it was exported."""

import numpy as np

from skerry.edge.bundle.contents import Bundle
from skerry.edge.radar.classifier import PulseClassifier
from skerry.edge.sonar.model import sonar_test_vectors
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels.arrays import Array

TOLERANCE = 1e-3


def run_test_vectors(bundle: Bundle) -> None:
    pulses = bundle.pulses.arrays
    found = PulseClassifier(bundle.pulses).process(pulses["test.pulses"])
    _expect("pulse", found["p_direct"], pulses["test.p_direct"])
    for name, (found, expected) in sonar_test_vectors(bundle.sonar).items():
        _expect(name, found, expected)


def _expect(name: str, found: Array, expected: Array) -> None:
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=0, atol=TOLERANCE):
        raise SkerryError(f"the bundle's {name} test vector gives a different answer on this machine")
