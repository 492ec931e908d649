# One Fourier analysis of the raw audio, from which levels, lines and the propeller's beat are all taken.
#
# Frames are a second long, so bins are 1 Hz apart at any sample rate, and no model has a part in it. They are Hann
# tapered and overlap by half. Such frames sum to one, so any band of them can be turned back into an unbroken signal.


@cython.final
cdef class Frames:
    """Turns each second of an unbroken stream into the frame that straddles its start, and its own.

    A bin's power is that in its hertz. Each second overwrites the arrays of the last.
    """

    cdef readonly object power      # the mean of the second's frames
    cdef readonly Py_ssize_t count  # of those: the first second has only its own
    cdef object parts, delay
    cdef float[:, :, ::1] spectra   # [frame][real, imaginary][bin], a view of `parts`
    cdef float[::1] straddling
    cdef RealFourier fourier
    cdef Py_ssize_t rate, bins
    cdef double offset

    def __init__(self, Py_ssize_t sample_rate):
        if sample_rate < 4:
            raise SkerryError(f"a frame needs at least four samples, not {sample_rate}")
        self.rate, self.bins = sample_rate, sample_rate // 2 + 1
        self.fourier = RealFourier(sample_rate, hann(sample_rate) * (np.sqrt(16.0 / 3) / sample_rate))
        self.straddling, self.power = np.zeros(sample_rate, np.float32), np.zeros(self.bins, np.float32)
        self.spectra = self.parts = np.zeros((2, 2, self.bins), np.float32)
        if sample_rate % 2:  # The straddling frame starts half a sample late, which would beat at 1 Hz.
            self.delay = np.exp(-1j * np.pi / sample_rate * np.arange(self.bins)).astype(np.complex64)

    def add(self, second, double offset):
        """The sensor sent `second + offset`."""
        second = as_contiguous(second, FLOAT32)
        cdef Buffer source = buffer_of(second)
        if source.size != self.rate:
            raise SkerryError(f"a second has {self.rate} samples, not {source.size}")
        cdef const Loops* loops = self.fourier.fourier.loops
        cdef const float* samples = <const float*>source.data
        cdef float* straddling = &self.straddling[0]
        cdef float* power = floats_of(self.power)
        cdef Py_ssize_t half = self.rate // 2, rest = self.rate - half, i
        cdef Parts one = self.frame(0), other
        self.count = min(self.count + 1, 2)
        with nogil:
            other = self.frame(self.count - 1)
            if self.count == 2:
                loops.subtract(samples, self.offset - offset, rest, straddling + half)
                self.fourier.spectrum(straddling, loops.total(straddling, self.rate) / self.rate, one)
            self.fourier.spectrum(samples, loops.total(samples, self.rate) / self.rate, other)
            memcpy(straddling, samples + rest, half * sizeof(float))
            for i in range(self.bins):
                power[i] = (power_at(one, i) + power_at(other, i)) * <float>0.5
        self.offset = offset
        if self.delay is not None and self.count == 2:
            delayed = (self.parts[0, 0] + 1j * self.parts[0, 1]) * self.delay
            self.parts[0] = delayed.real, delayed.imag

    def reset(self):
        """The next second starts a new stream."""
        self.count = 0

    def magnitudes(self, Py_ssize_t bins):
        """Of the lowest bins, with a row for each frame."""
        self.check(bins)
        magnitudes = empty((self.count, bins), FLOAT32)
        cdef float* out = floats_of(magnitudes)
        cdef Py_ssize_t frame, i
        cdef Parts spectrum
        for frame in range(self.count):
            spectrum = self.frame(frame)
            for i in range(bins):
                out[frame * bins + i] = sqrtf(power_at(spectrum, i))
        return magnitudes

    cdef inline Parts frame(self, Py_ssize_t frame) noexcept nogil:
        return parts_of(&self.spectra[frame, 0, 0], self.bins)

    cdef int check(self, Py_ssize_t bins) except -1:
        if not 0 < bins <= self.bins:
            raise SkerryError(f"frames of {self.rate} samples do not have {bins} bins")
        return 0


cdef inline float power_at(Parts spectrum, Py_ssize_t i) noexcept nogil:
    return spectrum.re[i] * spectrum.re[i] + spectrum.im[i] * spectrum.im[i]


cdef inline void load_for_inverse(Fourier fourier, Parts band, const float* gains, Py_ssize_t count) noexcept nogil:
    """The bins from `count` on are silent. After the transform, `values.im` holds the real part."""
    cdef Parts values = fourier.values
    fourier.loops.taper(band.re, 0, gains, count, values.im)
    fourier.loops.taper(band.im, 0, gains, count, values.re)
    memset(values.re + count, 0, (fourier.size - count) * sizeof(float))
    memset(values.im + count, 0, (fourier.size - count) * sizeof(float))


cdef class FineSpectra:
    """Turns frames back into audio at `rate_hz`, and gives `bins` powers of `frame_s` of that, every half of it."""

    cdef Fourier inverse
    cdef RealFourier fourier
    cdef float[::1] gains, samples   # the last half second of the samples waits for the frame that overlaps it
    cdef Py_ssize_t bins, filled

    def __init__(self, Py_ssize_t rate_hz, Py_ssize_t frame_s, Py_ssize_t bins):
        cdef Py_ssize_t size = frame_s * rate_hz
        if not (rate_hz >= 4 * WIDEST and rate_hz % 2 == 0 == frame_s % 2 and 0 < bins <= size // 2):
            raise SkerryError(f"{frame_s} s at {rate_hz} Hz do not give {bins} fine bins")
        self.fourier = RealFourier(size, hann(size) / size)
        self.inverse, self.bins, self.filled = Fourier(rate_hz, self.fourier.fourier.room), bins, -1
        self.gains = np.minimum(np.arange(1, rate_hz // 2 + 1), 2).astype(np.float32)  # For the mirror images.
        self.samples = np.zeros(size + rate_hz // 2, np.float32)

    def add(self, Frames frames not None):
        """Takes a second. It gives None unless that completes a spectrum."""
        cdef Py_ssize_t frame
        powers = None
        for frame in range(frames.count):
            with nogil:
                self.join(frames.frame(frame), frames.bins)
            if self.filled == self.fourier.size:
                powers = self.powers()
        return powers

    cdef int join(self, Parts spectrum, Py_ssize_t bins) except -1 nogil:
        cdef Py_ssize_t half = self.inverse.size // 2, i
        load_for_inverse(self.inverse, spectrum, &self.gains[0], min(half, bins))
        self.inverse.transform()
        cdef const float* audio = self.inverse.values.im
        cdef float* tail = &self.samples[max(self.filled, 0)]
        for i in range(half):
            tail[i] += audio[i]
        self.filled = 0 if self.filled < 0 else self.filled + half  # No frame overlaps the start of the very first.
        memcpy(&self.samples[self.filled], audio + half, half * sizeof(float))
        return 0

    cdef powers(self):
        powers, parts = empty(self.bins, FLOAT32), empty((2, self.fourier.bins), FLOAT32)
        cdef Parts spectrum = parts_of(floats_of(parts), self.fourier.bins)
        cdef float* out = floats_of(powers)
        cdef Py_ssize_t i
        with nogil:
            self.fourier.spectrum(&self.samples[0], 0, spectrum)
            for i in range(self.bins):
                out[i] = power_at(spectrum, i)
            self.filled //= 2
            memmove(&self.samples[0], &self.samples[self.filled], (self.samples.shape[0] - self.filled) * sizeof(float))
        return powers
