import os
import platform
from pathlib import Path

import pytest

from skerry.kernels import available_paths, use_vector_path, vector_path


def expected_paths():
    if emulated := os.environ.get("QEMU_CPU"):
        return {"cortex-a53": ["neon"], "cortex-a76": ["neon_dot", "neon"]}[emulated]
    if platform.system() != "Linux":
        pytest.skip("the CPU's flags are read from /proc")
    flags = Path("/proc/cpuinfo").read_text().split()
    names = {"avx512_vnni": "avx512_vnni", "avx2": "avx2", "asimddp": "neon_dot", "asimd": "neon"}
    return [names[flag] for flag in names if flag in flags]


def test_offers_what_the_cpu_has_and_picks_the_fastest():
    assert available_paths() == [*expected_paths(), "plain"]
    assert vector_path() == os.environ.get("SKERRY_VECTOR_PATH", available_paths()[0])


def test_refuses_a_path_that_the_cpu_lacks():
    with pytest.raises(ValueError, match="no vector path"):
        use_vector_path("avx2" if "neon" in available_paths() else "neon")
