# Follows lines for minutes, by the hertz that each lies in and the one on either side.

cdef enum:
    SETTLING_BLOCKS = 2   # They may hold the line's start.

cdef struct Fades:
    # One bin's latest block, and its sums over pairs of neighbouring blocks, which are slowly forgotten.
    double latest, blocks, means, products, noise
    int32_t age, followed_in   # in blocks


cdef inline Py_ssize_t bin_of(double hz, Py_ssize_t bins) noexcept:
    return <Py_ssize_t>rint(min(hz, bins - 1) if hz > 0 else 0)


cdef class Tenure:
    """How far the line in each bin has come, from 0 to 1, towards having stayed long enough."""

    cdef double[::1] shares, earlier

    def __init__(self, bins):
        self.shares, self.earlier = np.zeros((2, max(bins, 1)))

    def extend(self, lines_hz, gains, double loss):
        """Each line has its own gain, and every other bin the loss. Gives the lines that have reached 1."""
        self.shares, self.earlier = self.earlier, self.shares
        cdef Py_ssize_t bins = self.shares.shape[0], at, i
        cdef double gain
        for i in range(bins):
            self.shares[i] = max(self.earlier[i] - loss, 0.0)
        stayed = []
        for hz, gain in zip(lines_hz, gains, strict=True):
            at = bin_of(hz, bins)
            for i in range(max(at - 1, 0), min(at + 2, bins)):
                self.shares[i] = min(self.earlier[i] + gain, 1.0)
            if self.shares[at] == 1:
                stayed.append(hz)
        return stayed


@cython.final
cdef class Fading:
    """Tells the lines that never fade, as a machine's that is fixed to the hydrophone. A ship's come through water.

    Noise also moves a line's power, but anew in each block. So the fading is what one block shares with the next.
    A line is rigid once that has been under `variance`, over the square of its power, by `sigmas` for `rigid_s`.
    """

    cdef double[::1] block
    cdef Fades[::1] fades
    cdef Py_ssize_t block_s, seconds
    cdef double kept, rigid_blocks, variance, sigmas

    def __init__(self, bins, block_s, memory_s, rigid_s, variance, sigmas):
        self.block, self.fades = np.zeros(max(bins, 1)), np.zeros(max(bins, 1), "f8,f8,f8,f8,f8,i4,i4")
        self.block_s, self.kept, self.rigid_blocks = max(block_s, 1), 1 - block_s / memory_s, rigid_s / block_s
        self.variance, self.sigmas = variance, sigmas

    def add(self, power, lines_hz):
        """Takes a second, and the lines to follow. As a block ends, it gives those that have proved rigid."""
        power = as_contiguous(power, FLOAT32)
        cdef Py_ssize_t bins = self.block.shape[0], at, i
        cdef const float* powers = spectrum_of(power, bins)
        cdef double* block = &self.block[0]
        for i in range(bins):
            block[i] += powers[i]
        self.seconds += 1
        if self.seconds % self.block_s:
            return []
        rigid = []
        for hz in lines_hz:
            at = bin_of(hz, bins)
            for i in range(max(at - 1, 0), min(at + 2, bins)):
                self.follow(&self.fades[i], self.seconds // self.block_s, self.over_the_sea(i))
            if self.is_rigid(self.fades[at]):
                rigid.append(hz)
        self.block[:] = 0
        return rigid

    cdef void follow(self, Fades* sums, int32_t block, double power) noexcept:
        if sums.followed_in == block:
            return
        if sums.followed_in != block - 1:
            sums[0] = Fades(0, 0, 0, 0, 0, 0, 0)
        if sums.age >= SETTLING_BLOCKS:
            sums.blocks = self.kept * sums.blocks + 1
            sums.means = self.kept * sums.means + (power + sums.latest) / 2
            sums.products = self.kept * sums.products + power * sums.latest
            sums.noise = self.kept * sums.noise + (power - sums.latest) * (power - sums.latest) / 2
        sums.latest, sums.age, sums.followed_in = power, sums.age + 1, block

    cdef bint is_rigid(self, Fades sums) noexcept:
        cdef double doubt = self.sigmas * sums.noise / sqrt(max(sums.blocks, 1.0))
        cdef bint steady = sums.blocks * (sums.products + doubt) < (1 + self.variance) * sums.means * sums.means
        return steady and sums.blocks >= self.rigid_blocks

    cdef double over_the_sea(self, Py_ssize_t at) noexcept:
        """A line's three bins, less the mean of those on each side."""
        return self.around(at) - (self.around(at - BESIDE) + self.around(at + BESIDE)) / 2

    cdef inline double around(self, Py_ssize_t at) noexcept:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(max(at - 1, 0), min(at + 2, self.block.shape[0])):
            total += self.block[i]
        return total
