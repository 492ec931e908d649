# Reaches numpy's memory directly. Making one typed memoryview takes longer than a pulse takes in the LSTM.
from cpython.buffer cimport PyBUF_ND, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject

cdef extern from *:
    """
    /* The start of every array, which numpy's binary interface fixes. So the build needs no numpy. */
    typedef struct {
        PyObject_HEAD
        void *data;
        int ndim;
        Py_ssize_t *shape, *strides;
        PyObject *base, *dtype;
        int flags;
    } ArrayHead;
    enum { IN_C_ORDER = 1 };
    """
    ctypedef struct ArrayHead:
        void* data
        int ndim, flags
        Py_ssize_t* shape
        PyObject* dtype
    const int IN_C_ORDER

cdef object to_contiguous = np.ascontiguousarray, empty = np.empty, FLOAT32 = np.dtype(np.float32)
cdef object KNOWN_ARRAY = np.ndarray if np.__version__.startswith("2.") else None   # Another interface may differ.

cdef struct Buffer:
    void* data
    Py_ssize_t ndim, size, width   # `width` is the length of the last axis


cdef inline const ArrayHead* head_of(array, dtype=None) noexcept:
    """NULL unless it is a contiguous array with an axis, and of any `dtype` that is given."""
    cdef const ArrayHead* head = <const ArrayHead*><PyObject*>array
    if type(array) is KNOWN_ARRAY and head.flags & IN_C_ORDER and head.ndim:
        return head if dtype is None or head.dtype == <PyObject*>dtype else NULL
    return NULL


cdef inline as_contiguous(array, dtype=None):
    return array if head_of(array, dtype) else to_contiguous(array, dtype)


cdef inline Buffer buffer_of(array) except *:
    """The memory of an array from `as_contiguous` or `empty`. It is good while the caller holds the array."""
    cdef const ArrayHead* head = head_of(array)
    cdef Py_ssize_t size = 1, axis
    if head:
        for axis in range(head.ndim):
            size *= head.shape[axis]
        return Buffer(head.data, head.ndim, size, head.shape[head.ndim - 1])
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_ND)
    cdef Buffer found = Buffer(view.buf, view.ndim, view.len // view.itemsize, view.shape[view.ndim - 1])
    PyBuffer_Release(&view)
    return found
