# A pulse, and the arithmetic on its time and bearing that the pulse kernels share.

from libc.math cimport copysign
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

cdef packed struct Pulse:   # arrays.PULSE
    int64_t toa_ns
    double doa_deg
    float rf_mhz, pw_us, pa_dbm, pri_us
    int32_t emitter, direct

cdef packed struct Sorted:   # arrays.SORTED
    int32_t emitter
    uint8_t direct
    float p_direct

cdef enum:
    SECTORS = 32   # of the compass
    OCTAVE = 1 << 23   # What a float's bits gain when it doubles.

cdef const float DEGREES = 360.0 / 65536   # in a step of a bearing; as int16, bearings wrap by themselves


cdef inline int32_t bits_of(float x) noexcept nogil:
    """Positive floats sort as their bits do."""
    cdef int32_t bits
    memcpy(&bits, &x, 4)
    return bits


cdef inline float from_bits(int32_t bits) noexcept nogil:
    cdef float x
    memcpy(&x, &bits, 4)
    return x


cdef inline float only_if(bint condition, float x) noexcept nogil:
    """Otherwise zero. A compiler may make a branch of a choice, and then give up vectors."""
    return from_bits(bits_of(x) & -condition)


cdef inline int32_t tagged(float value, int index, int count) noexcept nogil:
    """A positive value whose last bits are its index, so that the least or greatest also says which it is."""
    return bits_of(value) & -count | index


cdef inline float rough_log(float x) noexcept nogil:
    """log2 drawn with straight lines between the powers of two: within 0.09, and the same on every CPU."""
    return (bits_of(x) - 0x3F800000) * <float>(1.0 / OCTAVE)


cdef inline float rough_power(float log) noexcept nogil:
    """The inverse of `rough_log`."""
    return from_bits(<int32_t>(log * OCTAVE) + 0x3F800000)


cdef inline float nearest_whole(float x) noexcept nogil:
    """For x from 0 to a few million. Adding 2**23 pushes the fraction out of a float."""
    return (x + <float>8388608) - <float>8388608


cdef inline float microseconds(int64_t later_ns, int64_t earlier_ns) noexcept nogil:
    """Zero if the two are out of order."""
    return <float>max(<int64_t>(<uint64_t>later_ns - <uint64_t>earlier_ns), <int64_t>0) * <float>0.001


cdef inline int16_t bearing_from(double origin_deg, double doa_deg) noexcept nogil:
    cdef double steps = (doa_deg - origin_deg) * (65536 / 360.0)
    return <int16_t><int64_t>(steps + copysign(0.5, steps))


cdef inline int sector_of(int16_t bearing) noexcept nogil:
    return <uint16_t>(bearing + 32768 // SECTORS) // (65536 // SECTORS)


cdef inline float degrees_apart(int16_t a, int16_t b) noexcept nogil:
    return abs(<int16_t>(a - b)) * DEGREES
