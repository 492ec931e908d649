# Angles in degrees, as in angles.py.

from libc.math cimport floor

cdef double DEGREE = 0.017453292519943295   # in radians


cdef inline double turn_deg(double degrees) noexcept nogil:
    """The same angle, from -180 to 180."""
    return degrees if -180 <= degrees < 180 else degrees - 360 * floor(degrees / 360 + 0.5)


cdef inline double square(double x) noexcept nogil:
    return x * x
