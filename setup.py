"""Builds the Cython extensions. Everything else about the package is in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

TARGET = sysconfig.get_platform()  # Follows _PYTHON_HOST_PLATFORM in a cross-build.

# Only these modules get instruction-set flags, and each is imported only on a CPU that has the set.
X86_PATHS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512_vnni": ["-mavx512f", "-mavx512bw", "-mavx512vnni", "-mfma"],
}
ARM_PATHS = {"neon": [], "neon_dot": ["-march=armv8.2-a+dotprod"]}

# Without contraction the compiler fuses only what the source fuses, so every CPU rounds alike. Nothing reads
# errno or the exception flags, and to keep them would stop loops with a choice in them from using vectors.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# These kernels take only pulses whose numbers have been checked. Told so, the compiler picks least values in vectors.
FINITE = {name: ["-ffinite-math-only", "-fno-signed-zeros"] for name in ("emitters", "features")}
# The vector loops are written once, and rely on being inlined with constant sizes.
INLINE = ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]
if TARGET.startswith("win"):  # MSVC 2022 optimises by default, and does not contract.
    FLAGS, FINITE, INLINE = [], {}, []
# Cython writes its support for memoryviews here, once. Otherwise every module carries a copy, larger than its own code.
RUNTIME = Path("kernels/cython_runtime.c")
CHECK_BOUNDS = bool(os.environ.get("SKERRY_CHECK_BOUNDS"))  # For debugging.


def vector_paths(target: str) -> dict[str, list[str]]:
    """kernels/simd/cpu.h must offer no others."""
    if target.startswith("win"):  # The vector headers use GCC's operators on vectors, which MSVC lacks.
        return {}
    if target.endswith("universal2"):  # Each file is compiled for both architectures, and a flag suits only one.
        x86 = {name: [word for flag in flags for word in ("-Xarch_x86_64", flag)] for name, flags in X86_PATHS.items()}
        return x86 | {"neon": []}
    if target.endswith("x86_64"):
        return X86_PATHS
    return ARM_PATHS if target.endswith(("aarch64", "arm64")) else {}


def extension(source: Path, flags: list[str]) -> Extension:
    return Extension(
        ".".join(["skerry", *source.with_suffix("").parts]),
        [str(source)],
        include_dirs=["kernels/simd"],
        depends=[str(header) for header in Path("kernels/simd").glob("*.h")],
        extra_compile_args=FLAGS + flags,
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )


sources = [source for folder in ("kernels", "firmware_bridge") for source in Path(folder).rglob("*.pyx")]
portable = [source for source in sources if source.parent.name != "simd"]
if TARGET.startswith("win"):  # Its ports have no descriptors to wait on.
    portable.remove(Path("firmware_bridge/transport/gathering.pyx"))
simd = {"cpu": [], "plain": [], **vector_paths(TARGET)}

setup(
    ext_modules=cythonize(
        [extension(source, FINITE.get(source.stem, [])) for source in [RUNTIME, *sorted(portable)]]
        + [extension(Path(f"kernels/simd/{name}.pyx"), INLINE + flags) for name, flags in simd.items()],
        build_dir="build/cython",
        include_path=["kernels/simd"],
        shared_utility_qualified_name="skerry.kernels.cython_runtime",
        force=CHECK_BOUNDS,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECK_BOUNDS,
            "initializedcheck": CHECK_BOUNDS,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
