"""Asks the CPU what it can run. Built with no instruction-set flags, so it loads anywhere."""

cdef extern from "cpu.h":
    const bint HAS_AVX2, HAS_AVX512_VNNI, HAS_NEON, HAS_NEON_DOT


def available_paths():
    """The vector paths that this CPU can run, fastest first."""
    runs = {
        "avx512_vnni": HAS_AVX512_VNNI, "avx2": HAS_AVX2, "neon_dot": HAS_NEON_DOT, "neon": HAS_NEON, "plain": True
    }
    return [name for name in runs if runs[name]]
