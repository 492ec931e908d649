# The stages of Stockham's FFT, which leaves its bins in order. Real and imaginary parts lie in rows of their own.
#
# Each stage splits `stride` interleaved FFTs into `radix` times as many, and each lane takes one of them. In the first
# stages there are too few for that, so the lanes take neighbouring butterflies instead. Every path rounds alike.

cdef struct Complex:
    vf re, im


cdef inline Complex complex_at(Parts parts, Py_ssize_t at) noexcept nogil:
    return Complex(vf_load(parts.re + at), vf_load(parts.im + at))


cdef inline Complex plus(Complex a, Complex b) noexcept nogil:
    return Complex(a.re + b.re, a.im + b.im)


cdef inline Complex minus(Complex a, Complex b) noexcept nogil:
    return Complex(a.re - b.re, a.im - b.im)


cdef inline Complex turned(Complex x, Complex by) noexcept nogil:
    return Complex(vf_fma(x.re, by.re, -(x.im * by.im)), vf_fma(x.re, by.im, x.im * by.re))


cdef inline Complex plus_scaled(Complex a, Complex b, float scale) noexcept nogil:
    return Complex(vf_fma(b.re, vf_splat(scale), a.re), vf_fma(b.im, vf_splat(scale), a.im))


cdef inline void mirrored_bins(Complex cosines, Complex sines, Complex* low, Complex* high) noexcept nogil:
    low[0] = Complex(cosines.re + sines.im, cosines.im - sines.re)
    high[0] = Complex(cosines.re - sines.im, cosines.im + sines.re)


cdef inline void butterfly(Complex* x, int radix, const float* cosines, const float* sines) noexcept nogil:
    """The DFT of two, four or any odd number of points, in place."""
    cdef Complex sums[MOST_RADIX]
    cdef Complex gaps[MOST_RADIX]
    cdef Complex first = x[0], even, odd
    cdef int j, k
    if radix == 2:
        x[0], x[1] = plus(first, x[1]), minus(first, x[1])
    elif radix == 4:
        even, odd = plus(first, x[2]), plus(x[1], x[3])
        mirrored_bins(minus(first, x[2]), minus(x[1], x[3]), &x[1], &x[3])
        x[0], x[2] = plus(even, odd), minus(even, odd)
    else:
        for j in range(1, radix // 2 + 1):
            sums[j], gaps[j] = plus(x[j], x[radix - j]), minus(x[j], x[radix - j])
            x[0] = plus(x[0], sums[j])
        for k in range(1, radix // 2 + 1):
            even = plus_scaled(first, sums[1], cosines[k])
            odd = Complex(gaps[1].re * vf_splat(sines[k]), gaps[1].im * vf_splat(sines[k]))
            for j in range(2, radix // 2 + 1):
                even = plus_scaled(even, sums[j], cosines[j * k % radix])
                odd = plus_scaled(odd, gaps[j], sines[j * k % radix])
            mirrored_bins(even, odd, &x[k], &x[radix - k])


cdef inline void split_abreast(const Stage* stage, int radix, Parts source, Parts out) noexcept nogil:
    """A last vector steps back to fit. If even one is too wide, what it spills is overwritten by the next store."""
    cdef Py_ssize_t stride = stage.stride, count = stage.count, last = max(stride - LANES, 0), point, vector, at
    cdef const float* twiddles = stage.twiddles
    cdef float cosines[MOST_RADIX]
    cdef float sines[MOST_RADIX]
    cdef Complex x[MOST_RADIX]
    cdef Complex by[MOST_RADIX]
    cdef int j
    for j in range(radix):
        cosines[j], sines[j] = stage.cosines[j], stage.sines[j]
    for point in range(count):
        for j in range(1, radix):
            by[j] = Complex(vf_splat(twiddles[2 * j - 2]), vf_splat(twiddles[2 * j - 1]))
        twiddles += 2 * (radix - 1)
        for vector in range((stride + LANES - 1) // LANES):
            at = min(vector * LANES, last)
            for j in range(radix):
                x[j] = complex_at(source, (point + j * count) * stride + at)
            butterfly(x, radix, cosines, sines)
            for j in range(1, radix):
                x[j] = turned(x[j], by[j])
            for j in range(radix):
                vf_store(out.re + (point * radix + j) * stride + at, x[j].re)
                vf_store(out.im + (point * radix + j) * stride + at, x[j].im)


cdef inline void zip_runs(vf a, vf b, int run, vf* out) noexcept nogil:
    if run == 1:
        vf_zip(a, b, out)
    else:
        vf_zip_fours(a, b, out)


cdef inline void store_interleaved(float* out, int run, vf a, vf b, vf c, vf d) noexcept nogil:
    cdef vf even[2]
    cdef vf odd[2]
    cdef vf both[2]
    cdef int half
    zip_runs(a, c, run, even)
    zip_runs(b, d, run, odd)
    for half in range(2):
        zip_runs(even[half], odd[half], run, both)
        vf_store(out + 2 * half * LANES, both[0])
        vf_store(out + (2 * half + 1) * LANES, both[1])


cdef inline void split_along(const Stage* stage, int stride, Parts source, Parts out) noexcept nogil:
    """In radix 4, with twiddles for each lane."""
    cdef Py_ssize_t quarter = stage.count * stride, vector, at
    cdef const float* twiddles = stage.twiddles
    cdef Complex x[4]
    cdef int j
    for vector in range((quarter + LANES - 1) // LANES):
        at = vector * LANES
        for j in range(4):
            x[j] = complex_at(source, at + j * quarter)
        butterfly(x, 4, NULL, NULL)
        for j in range(1, 4):
            x[j] = turned(x[j], Complex(vf_load(twiddles), vf_load(twiddles + LANES)))
            twiddles += 2 * LANES
        store_interleaved(out.re + 4 * at, stride, x[0].re, x[1].re, x[2].re, x[3].re)
        store_interleaved(out.im + 4 * at, stride, x[0].im, x[1].im, x[2].im, x[3].im)


cdef void fft_stage(const Stage* stage, Parts source, Parts out) noexcept nogil:
    # Given a constant, the compiler keeps a whole butterfly in registers.
    if stage.along and stage.stride == 1:
        split_along(stage, 1, source, out)
    elif stage.along:
        split_along(stage, 4, source, out)
    elif stage.radix == 2:
        split_abreast(stage, 2, source, out)
    elif stage.radix == 3:
        split_abreast(stage, 3, source, out)
    elif stage.radix == 4:
        split_abreast(stage, 4, source, out)
    elif stage.radix == 5:
        split_abreast(stage, 5, source, out)
    elif stage.radix == 7:
        split_abreast(stage, 7, source, out)
    else:
        split_abreast(stage, stage.radix, source, out)


cdef void taper(const float* samples, float centre, const float* by, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = (samples[i] - centre) * by[i]


cdef void taper_pairs(const float* samples, float centre, const float* by, Py_ssize_t pairs, Parts out) noexcept nogil:
    """The same, with the even samples as real parts and the odd as imaginary."""
    cdef Py_ssize_t i
    for i in range(pairs):
        out.re[i] = (samples[2 * i] - centre) * by[2 * i]
        out.im[i] = (samples[2 * i + 1] - centre) * by[2 * i + 1]


cdef void untangle(Parts source, Parts twiddles, Py_ssize_t pairs, Parts out) noexcept nogil:
    """From the FFT of such pairs, with its first bin again at its end, to twice the spectrum of the samples."""
    cdef Py_ssize_t vector, low, high
    cdef Complex x, mirror, even, odd
    for vector in range(pairs // 2 // LANES + 1):
        low, high = vector * LANES, pairs + 1 - (vector + 1) * LANES
        x, mirror = complex_at(source, low), complex_at(source, high)
        mirror = Complex(vf_reverse(mirror.re), vf_reverse(mirror.im))
        even = Complex(x.re + mirror.re, x.im - mirror.im)
        odd = turned(Complex(x.im + mirror.im, mirror.re - x.re), complex_at(twiddles, low))
        vf_store(out.re + low, even.re + odd.re)
        vf_store(out.im + low, even.im + odd.im)
        vf_store(out.re + high, vf_reverse(even.re - odd.re))
        vf_store(out.im + high, vf_reverse(odd.im - even.im))


cdef void add_powers(Parts source, Py_ssize_t count, float* powers) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        powers[i] += source.re[i] * source.re[i] + source.im[i] * source.im[i]
