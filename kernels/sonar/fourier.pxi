# Fourier transforms in single precision, on the vector path. numpy's are several times slower, and plan at each call.

cdef enum:
    MOST_STAGES = 32
    SPILL = 5 * WIDEST   # after each row of an FFT: for what a stage spills, and so that rows fall apart in the cache


cdef inline Parts parts_of(float* rows, Py_ssize_t width) noexcept nogil:
    return Parts(rows, rows + width)


cdef inline Py_ssize_t room_for(Py_ssize_t size) noexcept:
    return 4 * (padded(size) + SPILL)


cdef list radices_of(Py_ssize_t size):
    """Fours first, since they fill the lanes from the start. Then the largest, which reach a wide stride soonest."""
    cdef Py_ssize_t radix
    radices = []
    for radix in [4, 2, *range(3, MOST_RADIX + 1, 2)]:
        while size % radix == 0:
            radices.append(radix)
            size //= radix
    return [4] * radices.count(4) + radices[radices.count(4) :][::-1] if size == 1 else []


cdef turns(shares, axis):
    """The cosines and sines of these shares of a turn."""
    return cache_aligned(np.stack([np.cos(2 * np.pi * shares), np.sin(2 * np.pi * shares)], axis, dtype=np.float32))


@lru_cache(maxsize=48)
def stage_tables(radix, count, copies, lanes):
    """A stage's twiddles, for vectors of `lanes` in which each point comes `copies` times, and its butterfly's."""
    points = np.arange((count * copies + lanes - 1) // lanes * lanes).reshape(-1, 1, lanes) // copies
    return turns(-points * np.arange(1, radix)[:, None] / (radix * count), 2), turns(np.arange(radix) / radix, 0)


cdef class Fourier:
    """Fill `values`, and `transform` leaves their FFT there. It may share the `room` of a larger one.

    For the inverse, swap the real and imaginary parts before and after.
    """

    cdef const Loops* loops
    cdef Py_ssize_t size, stage_count
    cdef Stage stages[MOST_STAGES]
    cdef Parts values, spare
    cdef object room, tables

    def __init__(self, Py_ssize_t size, room=None):
        cdef Py_ssize_t width = room_for(size) // 4, stride = 1, radix, count
        cdef bint along
        self.loops, self.size, self.tables = loops_of(active_path()), size, []
        self.room = cache_aligned(np.zeros(4 * width, np.float32)) if room is None else room
        self.values = parts_of(floats_of(self.room), width)
        self.spare = parts_of(floats_of(self.room) + 2 * width, width)
        for radix in radices_of(size):
            along, count = radix == 4 and stride < self.loops.lanes, size // (radix * stride)
            twiddles, roots = stage_tables(radix, count, stride if along else 1, self.loops.lanes if along else 1)
            self.tables += twiddles, roots
            self.stages[self.stage_count] = Stage(
                radix, stride, count, along, floats_of(twiddles), floats_of(roots), floats_of(roots) + radix
            )
            self.stage_count, stride = self.stage_count + 1, stride * radix

    cdef int transform(self) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.stage_count):
            self.loops.fft_stage(&self.stages[i], self.values, self.spare)
            self.values, self.spare = self.spare, self.values
        if not self.stage_count:
            with gil:
                self.by_numpy()
        return 0

    cdef by_numpy(self):
        """For a size with a large prime factor."""
        re, im = self.room[: self.size], self.room[room_for(self.size) // 4 :][: self.size]
        bins = np.fft.fft(re + 1j * im)
        re[:], im[:] = bins.real, bins.imag


cdef class RealFourier:
    """Gives the bins from 0 to `size // 2`. Where it can, it takes the samples in pairs, which halves the work."""

    cdef Fourier fourier
    cdef Py_ssize_t size, bins
    cdef bint paired
    cdef float[::1] taper, twiddles

    def __init__(self, Py_ssize_t size, taper, room=None):
        """A taper may be shorter than `size`, by an even number, and zeros follow its samples."""
        self.size, self.bins, self.paired = size, size // 2 + 1, size % 2 == 0 and size >= 4 * WIDEST
        self.fourier = Fourier(size // 2 if self.paired else size, room)
        self.twiddles = turns(-np.arange(padded(size // 4 + 1)) / size, 0)
        self.use(taper)

    cdef use(self, taper):
        self.taper = cache_aligned(np.divide(taper, 1 + self.paired, dtype=np.float32))

    cdef int spectrum(self, const float* samples, float centre, Parts out) except -1 nogil:
        """Of the samples less `centre`, times the taper."""
        cdef const Loops* loops = self.fourier.loops
        cdef Parts* values = &self.fourier.values
        cdef Py_ssize_t size = self.fourier.size, count = self.taper.shape[0] // (1 + self.paired)
        if self.paired:
            loops.taper_pairs(samples, centre, &self.taper[0], count, values[0])
        else:
            loops.taper(samples, centre, &self.taper[0], count, values.re)
            memset(values.im, 0, count * sizeof(float))
        memset(values.re + count, 0, (size - count) * sizeof(float))
        memset(values.im + count, 0, (size - count) * sizeof(float))
        self.fourier.transform()
        if self.paired:
            values.re[size], values.im[size] = values.re[0], values.im[0]
            loops.untangle(values[0], parts_of(&self.twiddles[0], self.twiddles.shape[0] // 2), size, out)
        else:
            memcpy(out.re, values.re, self.bins * sizeof(float))
            memcpy(out.im, values.im, self.bins * sizeof(float))
        return 0


cdef hann(Py_ssize_t size):
    return np.hanning(size + 1)[:size]


cdef inline float* floats_of(array) except NULL:
    return <float*>buffer_of(array).data
