# A plot has three coordinates, as a track does: its bearing from the receiver in degrees, its delay in microseconds,
# and its lag, which is the angle in degrees that the beam turns from the receiver to the scatterer.

cpdef enum:
    BEARING, DELAY, LAG

cpdef enum:
    UNKNOWN = 100_000_000   # The variance of an angle that was not measured.

cdef enum:
    MAX_PLOTS = 257   # of one look, with the direct path

PLOT = np.dtype([
    ("value", "f8", 3), ("variance", "f8", 3), ("blur", "f8", 3), ("time_s", "f8"), ("echoes", "f8"),
    ("background", "f8"),
])

cdef struct Plot:   # PLOT
    double value[3]
    double variance[3]
    double blur[3]      # The variance that will not average out.
    double time_s, echoes
    double background   # Echoes that chance would give it.
