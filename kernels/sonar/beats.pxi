# The arithmetic of DEMON: the envelopes of bands of noise, their spectra, and how far those stand over chance.

cdef float ONE_BAND_COST = 0.5   # In sigmas. One band alone is one more try at chance.
cdef float SIGMAS_IN_THE_MIDDLE = 1.93   # From the lowest sixth of a normal distribution to the highest.
cdef enum:
    MEDIAN_STEP = 8   # An envelope's median is taken from one point in so many.

cdef union Word:
    float value
    int32_t bits


@cython.final
cdef class Envelopes:
    """The loudness of each band through one unbroken stream: its latest `points`, at `rate_hz`.

    A band is first divided by the background of its last `settle_s`, and loses the lines that TPSW finds there with
    `split_window`. That is measured up to `top_hz`, above which a band is silent.
    """

    cdef list inverses             # for each band
    cdef Py_ssize_t[::1] edges
    cdef float[::1] mean_power, settled, gains
    cdef float[:, ::1] tails       # for each band in turn, the half frame that the next will overlap
    cdef float[:, ::1] held        # [band][point], the latest last
    cdef Whitener whitener
    cdef object room               # which TPSW and each FFT use in turn
    cdef RealFourier fourier
    cdef Py_ssize_t rate_hz, settle_s, seconds, joined

    def __init__(self, edges_hz, top_hz, rate_hz, points, fft_size, settle_s, split_window):
        widths = np.diff(edges_hz).tolist()
        if not (rate_hz > 0 and rate_hz % 4 == 0 and rate_hz <= points <= fft_size and points % 2 == 0):
            raise SkerryError(f"{points} points at {rate_hz} Hz do not make a spectrum of {fft_size}")
        if not widths or edges_hz[0] < 0 or set(widths) - {rate_hz << power for power in range(16)}:
            raise SkerryError(f"each band must be {rate_hz} Hz wide, times a power of two")
        self.edges, self.rate_hz = np.array(edges_hz, np.intp), rate_hz
        self.settle_s, self.whitener = settle_s, Whitener(top_hz, *split_window)
        self.mean_power, self.settled, self.gains = np.zeros((3, top_hz), np.float32)
        self.room = cache_aligned(np.zeros(max(room_for(max(*widths, fft_size)), self.whitener.room_size()), FLOAT32))
        self.inverses = [Fourier(width, self.room) for width in widths]
        self.tails = np.zeros((2, edges_hz[len(widths)] // 2), np.float32)
        self.held = np.zeros((len(widths), points), np.float32)
        self.fourier = RealFourier(fft_size, [], self.room)

    def __len__(self):
        """A frame completes half a second, but for the very first."""
        return min(max(self.joined - 1, 0) * self.rate_hz // 2, self.held.shape[1])

    def add(self, Frames frames not None):
        cdef Py_ssize_t bins = self.mean_power.shape[0], band, frame, low
        frames.check(bins)
        cdef const float* power = floats_of(frames.power)
        cdef const float* gains = &self.gains[0]
        cdef float* room = floats_of(self.room)
        with nogil:
            self.settle(power, room)
        cdef Fourier inverse
        cdef Parts spectrum
        for band, inverse in enumerate(self.inverses):
            low = min(self.edges[band], bins)
            with nogil:
                for frame in range(frames.count):
                    spectrum = parts_of(frames.frame(frame).re + low, frames.bins)
                    load_for_inverse(inverse, spectrum, gains + low, min(inverse.size, bins - low))
                    inverse.transform()
                    self.join(band, inverse.values, inverse.size // 2)
        self.joined += frames.count

    cdef int settle(self, const float* power, float* room) except -1 nogil:
        """Finds the gain that flattens each bin."""
        self.seconds = min(self.seconds + 1, self.settle_s)
        cdef Py_ssize_t bins = self.mean_power.shape[0], i
        cdef float share = <float>1 / self.seconds, threshold = self.whitener.window.threshold
        cdef float* mean_power = &self.mean_power[0]
        cdef float* settled = &self.settled[0]
        cdef float* gains = &self.gains[0]
        for i in range(bins):
            mean_power[i] += (power[i] - mean_power[i]) * share
            settled[i] = sqrtf(mean_power[i])
        self.whitener.run_in(room, self.fourier.fourier.loops, settled, 1, gains)
        for i in range(bins):
            gains[i] = 0 if gains[i] >= threshold else gains[i]
        for i in range(bins):  # Apart, so that both loops run in vectors.
            gains[i] /= settled[i] + <float>1e-30
        return 0

    cdef void join(self, Py_ssize_t band, Parts frame, Py_ssize_t half) noexcept nogil:
        """Each new point is the root of the energy in its time. The frame is spoilt."""
        cdef Parts tail = parts_of(&self.tails[0, self.edges[band] // 2], self.tails.shape[1])
        cdef Py_ssize_t new = self.rate_hz // 2, old = self.held.shape[1] - new, i
        cdef float* held = &self.held[band, 0]
        cdef float* energies = frame.re
        cdef float* folded = frame.im
        cdef float re, im
        for i in range(half):
            re, im = tail.re[i] + frame.re[i], tail.im[i] + frame.im[i]
            frame.re[i] = re * re + im * im
        memcpy(tail.re, frame.re + half, half * sizeof(float))
        memcpy(tail.im, frame.im + half, half * sizeof(float))
        while half > new:
            half //= 2
            for i in range(half):
                folded[i] = energies[2 * i] + energies[2 * i + 1]
            energies, folded = folded, energies
        memmove(held, held + new, old * sizeof(float))
        for i in range(new):
            held[old + i] = sqrtf(energies[i])

    def powers(self, float ceiling, Py_ssize_t bins):
        """The spectrum of each envelope, once that is divided by its median and capped at `ceiling`."""
        cdef Py_ssize_t count = len(self), bands = self.held.shape[0], first = self.held.shape[1] - count, band, i
        if not (count and 0 < bins <= self.fourier.bins):
            raise SkerryError(f"{count} points of an envelope do not give {bins} bins")
        if count != self.fourier.taper.shape[0]:
            self.fourier.use(np.sqrt(hann(count)) / self.fourier.size)
        some = self.held.base[:, first::MEDIAN_STEP].copy()
        some.sort()
        powers, room = empty((bands, bins), FLOAT32), empty(2 * self.fourier.bins + count, FLOAT32)
        cdef Buffer ranked = buffer_of(some)
        cdef Parts spectrum = parts_of(floats_of(room), self.fourier.bins)
        cdef float* capped = spectrum.im + self.fourier.bins
        cdef float* out = floats_of(powers)
        cdef const float* envelope
        cdef float median
        with nogil:
            for band in range(bands):
                envelope = &self.held[band, first]
                median = (<float*>ranked.data)[band * ranked.width + ranked.width // 2] + <float>1e-30
                for i in range(count):
                    capped[i] = min(ceiling, envelope[i] / median)
                self.fourier.spectrum(capped, self.fourier.fourier.loops.total(capped, count) / count, spectrum)
                for i in range(bins):
                    out[band * bins + i] = power_at(spectrum, i)
        return powers


def beat_sigmas(spectra):
    """How far each bin of the sum of these stands over noise: in all bands, in all but the lowest, or in one of those.

    Fish drum in the lowest band, and cavitation reaches far above it. So a beat must show in the others too.
    """
    if not len(spectra) or spectra[0].ndim != 2 or not spectra[0].size:
        raise SkerryError("a beat is sought in spectra with a row for each band")
    cdef Tries tries = Tries(*spectra[0].shape)
    for each in spectra:
        tries.add(as_contiguous(each, FLOAT32))
    tries.take_roots()
    return tries.best_sigmas()


cdef class Tries:
    """A row for all bands, one for all but the lowest, and one for each of those."""

    cdef object array
    cdef float* rows
    cdef Py_ssize_t bands, bins, count

    def __init__(self, bands, bins):
        self.bands, self.bins, self.count = bands, bins, 2 if bands <= 2 else bands + 1
        self.array = np.zeros((bands + 1, bins), FLOAT32)
        self.rows = floats_of(self.array)

    cdef add(self, spectra):
        """For now, the lowest band has the second row."""
        cdef Buffer given = buffer_of(spectra)
        if given.width != self.bins or given.size != self.bands * self.bins:
            raise SkerryError(f"the spectra must all have {self.bands} bands of {self.bins} bins")
        add_to(self.rows + self.bins, <const float*>given.data, given.size)

    cdef void take_roots(self) noexcept:
        """Of a sum of powers, the cube root is nearly normal."""
        cdef float* rows = self.rows
        cdef Py_ssize_t bins = self.bins, row, i
        memcpy(rows, rows + bins, bins * sizeof(float))
        if self.bands > 1:
            memset(rows + bins, 0, bins * sizeof(float))
        for row in range(2, self.bands + 1):
            add_to(rows, rows + row * bins, bins)
            add_to(rows + bins, rows + row * bins, bins)
        for i in range(self.count * bins):
            rows[i] = cube_root(rows[i])

    cdef best_sigmas(self):
        ranked, sigmas = self.array[: self.count].copy(), empty(self.bins, FLOAT32)
        ranked.sort()
        self.compare(floats_of(ranked), floats_of(sigmas))
        return sigmas

    cdef void compare(self, const float* rising, float* best) noexcept:
        cdef float* rows = self.rows
        cdef Py_ssize_t bins = self.bins, row, i
        cdef float middle, scale
        for row in range(self.count):
            middle = rising[bins // 2]
            scale = 1 / ((rising[5 * bins // 6] - rising[bins // 6]) / SIGMAS_IN_THE_MIDDLE + <float>1e-30)
            for i in range(row * bins, (row + 1) * bins):
                rows[i] = (rows[i] - middle) * scale
            rising += bins
        for i in range(bins):
            best[i] = max(min(rows[i], 2 * rows[bins + i]), rows[bins + i])
        for row in range(2, self.count):
            for i in range(bins):
                best[i] = max(best[i], rows[row * bins + i] - ONE_BAND_COST)


cdef inline void add_to(float* sums, const float* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        sums[i] += values[i]


cdef inline float cube_root(float x) noexcept nogil:
    """Within a millionth, and in vectors. The bits give a guess at its reciprocal, which Newton's method refines."""
    cdef Word guess
    guess.value = x
    guess.bits = 0x54A21D2A - <int32_t>(<float>guess.bits * <float>(1.0 / 3))
    cdef float reciprocal = refined(x, refined(x, refined(x, guess.value)))
    return x * reciprocal * reciprocal


cdef inline float refined(float x, float reciprocal) noexcept nogil:
    return reciprocal * (<float>(4.0 / 3) - x * reciprocal * reciprocal * (reciprocal * <float>(1.0 / 3)))
