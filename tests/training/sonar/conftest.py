import numpy as np
import pytest
import soundfile

import samples


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Two recordings of Alpha, at different rates and one in stereo, and one of Bravo."""
    root = tmp_path_factory.mktemp("ships")
    for name, index, seconds, rate in [
        ("Alpha/1.wav", 0, 5, 16000),
        ("Alpha/2.FLAC", 0, 5, 22050),
        ("Bravo/1.wav", 1, 9, 16000),
    ]:
        audio = samples.ship(index, seconds, rate, seed=rate)
        (root / name).parent.mkdir(exist_ok=True)
        soundfile.write(root / name, np.column_stack([audio, audio]) if rate == 22050 else audio, rate)
    return root
