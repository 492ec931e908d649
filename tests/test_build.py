"""What can be checked here of the builds for Windows and macOS."""

import re
import runpy
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SIMD = ROOT / "kernels/simd"
VECTOR_HEADERS = [header for header in sorted(SIMD.glob("*.h")) if header.stem not in ("plain", "cpu")]
NOT_IN_MSVC = re.compile(
    r"__builtin_(?!cpu_supports)\w+|__attribute__|__restrict__|__u?int128\w*|__asm__|__typeof__|_Complex|pragma GCC"
    r"|libc\.complex|\b(?:from|cimport) posix\b|\b(?:complex|unistd|strings|alloca|pthread|endian)\.h"
    r"|\b(?:memmem|memrchr|strn?casecmp|sincosf?|exp10f?|posix_memalign|aligned_alloc|ffsl*|timegm)\("
)


def flags_for(platform, monkeypatch):
    """Each extension's, by the last part of its name."""
    asked = {}
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("Cython.Build.cythonize", lambda extensions, **_: extensions)
    monkeypatch.setattr("setuptools.setup", asked.update)
    monkeypatch.setattr("sysconfig.get_platform", lambda: platform)
    runpy.run_path("setup.py")
    return {each.name.rpartition(".")[2]: each.extra_compile_args for each in asked["ext_modules"]}


@pytest.mark.parametrize("platform", ["win-amd64", "win-arm64"])
def test_windows_builds_the_plain_path_with_no_gcc_flag(platform, monkeypatch):
    flags = flags_for(platform, monkeypatch)
    assert "plain" in flags
    assert not flags.keys() & {"gathering", *(header.stem for header in VECTOR_HEADERS)}
    assert not any(flags.values())


def test_the_plain_path_uses_nothing_that_msvc_lacks():
    sources = [path for folder in ("kernels", "firmware_bridge") for path in (ROOT / folder).rglob("*.p[xy][xdi]")]
    sources.remove(ROOT / "firmware_bridge/transport/gathering.pyx")  # Windows does without it.
    sources += [header for header in (ROOT / "kernels").rglob("*.h") if header not in VECTOR_HEADERS]
    assert {path.name: found for path in sources if (found := NOT_IN_MSVC.findall(path.read_text("utf-8")))} == {}


def test_a_two_architecture_build_has_both_kinds_of_path_and_keeps_their_flags_apart(monkeypatch):
    flags = flags_for("macosx-10.9-universal2", monkeypatch)
    assert {"plain", "avx2", "avx512_vnni", "neon"} <= flags.keys()
    assert "-Xarch_x86_64 -mavx2" in " ".join(flags["avx2"])
    assert not any(re.search(r"(?<!-Xarch_x86_64) -m", " ".join(each)) for each in flags.values())


@pytest.mark.parametrize("header", VECTOR_HEADERS, ids=lambda header: header.name)
def test_a_vector_header_is_the_plain_one_on_another_architecture(header):
    text = subprocess.check_output(
        ["cc", "-MM", "-MG", "-nostdinc", f"-I{SIMD}", "-U__x86_64__", "-U__aarch64__", header], text=True
    )
    assert "plain.h" in text
    assert not re.search("immintrin|arm_neon", text)
