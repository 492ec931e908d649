# Reaches numpy's memory directly. Making one typed memoryview takes longer than a pulse takes in the LSTM.
from cpython.buffer cimport PyBUF_ND, PyBuffer_Release, PyObject_GetBuffer

cdef object as_contiguous = np.ascontiguousarray, empty = np.empty, FLOAT32 = np.dtype(np.float32)

cdef struct Buffer:
    void* data
    Py_ssize_t ndim, size, width   # `width` is the length of the last axis


cdef inline Buffer buffer_of(array) except *:
    """The memory of an array from `as_contiguous` or `empty`. It is good while the caller holds the array."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_ND)
    cdef Buffer found = Buffer(view.buf, view.ndim, view.len // view.itemsize, view.shape[view.ndim - 1])
    PyBuffer_Release(&view)
    return found
