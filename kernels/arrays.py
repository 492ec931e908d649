"""The arrays that the kernels exchange."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.kernels.errors import SkerryError

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Pulses: TypeAlias = NDArray[np.void]

NO_EMITTER = -1

# Time is whole nanoseconds and bearing is a double, so that differences survive a large offset or a rotation.
# `pri_us` is 0, `emitter` NO_EMITTER and `direct` -1 where they are not known. pulse.pxi declares the same layout.
PULSE = np.dtype(
    [
        ("toa_ns", "i8"),
        ("doa_deg", "f8"),
        ("rf_mhz", "f4"),
        ("pw_us", "f4"),
        ("pa_dbm", "f4"),
        ("pri_us", "f4"),
        ("emitter", "i4"),
        ("direct", "i4"),
    ]
)
SORTED = np.dtype([("emitter", "i4"), ("direct", "?"), ("p_direct", "f4")])  # The result for a pulse.


def make_pulses(
    toa_ns: ArrayLike,
    rf_mhz: ArrayLike,
    pw_us: ArrayLike,
    pa_dbm: ArrayLike,
    doa_deg: ArrayLike,
    *,
    emitter: ArrayLike = NO_EMITTER,
    pri_us: ArrayLike = 0,
    direct: ArrayLike = -1,
) -> Pulses:
    """Gather columns into `PULSE` records. A single value stands for a whole column."""
    ticks = np.asarray(toa_ns)
    if ticks.size and ticks.dtype.kind not in "iu":
        raise SkerryError("toa_ns must be integers: a float cannot hold a late time to the nanosecond")
    pulses = np.zeros(len(ticks), PULSE)
    columns = (ticks, doa_deg, rf_mhz, pw_us, pa_dbm, pri_us, emitter, direct)
    for name, column in zip(PULSE.names or (), columns, strict=True):
        pulses[name] = column
    return pulses


def joined(parts: Iterable[Array]) -> Array:
    """Flat arrays of one kind of record, end to end. numpy would copy them field by field."""
    parts = list(parts)
    return np.frombuffer(bytearray().join(map(np.ascontiguousarray, parts)), parts[0].dtype)  # type: ignore[arg-type]


def checked(arrays: Mapping[str, Array], name: str, dtype: type[np.generic], shape: tuple[int, ...]) -> Array:
    """One of a model's arrays, if it is finite and has the type and shape that a kernel will rely on."""
    values = arrays.get(name)
    if values is None or values.dtype != dtype or values.shape != shape:
        raise SkerryError(f"the model needs {name} as {np.dtype(dtype)} of shape {shape}")
    if not np.isfinite(values).all():
        raise SkerryError(f"the model's {name} holds NaN or infinity")
    return values


def cache_aligned(values: Array) -> Array:
    """A flat copy that starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(values.nbytes + 64, np.uint8)
    start = -spare.ctypes.data % 64
    copy = spare[start : start + values.nbytes].view(values.dtype)
    copy[:] = values.ravel()
    return copy
