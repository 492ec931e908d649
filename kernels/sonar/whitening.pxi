# TPSW: divides a spectrum by its own background, which leaves the tonals standing on a flat floor.


@cython.binding(True)
def tpsw(spectra, half_width, gap, threshold):
    """Return float32 magnitudes divided by their background, along the last axis.

    A bin's neighbours are the bins that exist from `gap` to `half_width` away on both sides. Bins above
    `threshold` times their neighbours' mean are replaced by it, and the mean of what is left is the background.
    Silence gives zeros.
    """
    global latest
    spectra = as_contiguous(spectra, FLOAT32)
    cdef Buffer rows = buffer_of(spectra)
    cdef Whitener whitener = latest   # Even a cache's look-up is a tenth of one spectrum's time.
    if whitener is None or not whitener.was_made_for(rows.width, half_width, gap, threshold):
        latest = whitener = whitener_for(rows.width, half_width, gap, threshold)
    cdef const Loops* loops = loops_of(active_path())
    whitened = empty(rows.size if rows.ndim == 1 else spectra.shape, FLOAT32)
    cdef float* out = floats_of(whitened)
    with nogil:
        whitener.run(loops, <const float*>rows.data, rows.size // rows.width, out)
    return whitened


@cython.binding(True)
def tpsw_defaults(bins):
    """The Brazilian Navy's (half_width, gap, threshold) for spectra of this many bins."""
    half_width = round(0.02 * bins + 1)
    return half_width, round(half_width / 8 + 1), 2.0


@cython.binding(True)
def tpsw_threshold(half_width, gap, c):
    """The threshold that lies `c` standard errors above the mean of one window of Rayleigh noise."""
    return 1 + c * math.sqrt((4 / math.pi - 1) / (half_width - gap + 1))


@cython.final
cdef class Whitener:
    cdef object half_width, gap, threshold
    cdef Py_ssize_t bins
    cdef SplitWindow window
    cdef const float[::1] reciprocals

    def __init__(self, bins, half_width, gap, threshold):
        if not 1 <= operator.index(gap) <= operator.index(half_width):
            raise SkerryError(f"TPSW needs 1 <= gap <= half_width, not gap {gap} and half_width {half_width}")
        if not threshold > 0:
            raise SkerryError(f"the TPSW threshold must be positive, not {threshold}")
        if bins < 2 * gap:
            raise SkerryError(f"with gap {gap}, some of the {bins} bins would have no neighbour")
        self.half_width, self.gap, self.threshold = half_width, gap, threshold
        half_width = min(half_width, bins)
        one_side = np.clip(np.arange(bins), gap - 1, half_width) - (gap - 1)
        shrink = 0.5 ** int(4 * half_width).bit_length()
        reciprocals = 1 / (shrink * (one_side + np.flip(one_side)))
        self.bins = bins
        self.reciprocals = cache_aligned(np.pad(reciprocals, (0, padded(bins) - bins)).astype(np.float32))
        self.window = SplitWindow(padded(bins), half_width, gap, threshold, shrink, &self.reciprocals[0])

    cdef bint was_made_for(self, Py_ssize_t bins, half_width, gap, threshold) except -1:
        return bins == self.bins and half_width is self.half_width and gap is self.gap and threshold == self.threshold

    cdef inline Py_ssize_t stride(self) noexcept nogil:
        return self.window.padded + TILE + 2 * padded(self.window.half_width)

    cdef inline Py_ssize_t room_size(self) noexcept nogil:
        return 3 * self.stride() + WIDEST

    cdef int run(self, const Loops* loops, const float* spectra, Py_ssize_t count, float* out) except -1 nogil:
        """`out` may be the spectra."""
        cdef float* room = <float*>malloc(self.room_size() * sizeof(float))
        if room == NULL:
            raise MemoryError
        try:
            return self.run_in(room, loops, spectra, count, out)
        finally:
            free(room)

    cdef int run_in(
        self, float* room, const Loops* loops, const float* spectra, Py_ssize_t count, float* out
    ) except -1 nogil:
        cdef Py_ssize_t bins = self.bins, margin = padded(self.window.half_width), stride = self.stride(), row
        cdef float* spectrum = <float*>((<size_t>room + 63) & ~<size_t>63) + margin
        cdef float* sums = spectrum + stride
        cdef float* whitened = sums + stride
        for row in range(3):
            memset(spectrum + row * stride - margin, 0, margin * sizeof(float))
            memset(spectrum + row * stride + bins, 0, (stride - margin - bins) * sizeof(float))
        for row in range(count):
            if not loops.all_finite(spectra + row * bins, bins):
                raise SkerryError("the spectra hold NaN or infinity")
            memcpy(spectrum, spectra + row * bins, bins * sizeof(float))
            loops.tpsw(&self.window, spectrum, sums, whitened)
            memcpy(out + row * bins, whitened, bins * sizeof(float))
        return 0


cdef object whitener_for = lru_cache(maxsize=16)(Whitener)
cdef Whitener latest = None
