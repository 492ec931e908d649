# Memory for kernels that are called often on few records.

from skerry.kernels.errors import SkerryError

from cpython.bytearray cimport PyByteArray_AsString, PyByteArray_FromStringAndSize

include "buffers.pxi"


cdef void* records(array, dtype) except? NULL:
    """Where a flat, contiguous array of these starts."""
    if array.dtype != dtype or array.ndim != 1:
        raise SkerryError(f"a flat array of {dtype} is needed")
    return buffer_of(array).data


cdef void* scratch(list owner, Py_ssize_t count, size_t size) except NULL:
    """Room for so many items, which lasts as long as `owner`. It is not cleared."""
    room = PyByteArray_FromStringAndSize(NULL, max(count, 1) * size)
    owner.append(room)
    return PyByteArray_AsString(room)
