# Follows lines for minutes, by the hertz that each lies in and the one on either side.

cdef enum:
    SETTLING_BLOCKS = 2   # They may hold the line's start.


cdef class Fades:
    """Sums over one bin's pairs of neighbouring blocks, which are slowly forgotten."""

    cdef double blocks, means, products, noise
    cdef Py_ssize_t age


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


cdef class Fading:
    """Tells the lines that never fade, as a machine's that is fixed to the hydrophone. A ship's come through water.

    Noise also moves a line's power, but anew in each block. So the fading is what one block shares with the next.
    A line is rigid once that has been under `variance`, over the square of its power, by `sigmas` for `rigid_s`.
    """

    cdef double[::1] block, earlier
    cdef dict followed   # the Fades of some bins
    cdef Py_ssize_t block_s, seconds
    cdef double kept, rigid_blocks, variance, sigmas

    def __init__(self, bins, block_s, memory_s, rigid_s, variance, sigmas):
        self.block, self.earlier = np.zeros((2, max(bins, 1)))
        self.block_s, self.kept, self.rigid_blocks = block_s, 1 - block_s / memory_s, rigid_s / block_s
        self.variance, self.sigmas, self.followed = variance, sigmas, {}

    def add(self, power, lines_hz):
        """Takes a second, and the lines to follow. As a block ends, it gives those that have proved rigid."""
        power = as_contiguous(power, FLOAT32)
        cdef Py_ssize_t bins = self.block.shape[0], at, i
        cdef const float* powers = spectrum_of(power, bins)
        cdef double* block = &self.block[0]
        for i in range(bins):
            block[i] += powers[i]
        self.seconds += 1
        if self.seconds < self.block_s:
            return []
        followed = {}
        for hz in lines_hz:
            at = bin_of(hz, bins)
            for i in range(max(at - 1, 0), min(at + 2, bins)):
                followed[i] = self.moved_on(self.followed.get(i) or Fades(), i)
        self.followed, self.seconds, self.block, self.earlier = followed, 0, self.earlier, self.block
        self.block[:] = 0
        return [hz for hz in lines_hz if self.is_rigid(followed[bin_of(hz, bins)])]

    cdef Fades moved_on(self, Fades old, Py_ssize_t at):
        cdef double now = over_the_sea(self.block, at), earlier = over_the_sea(self.earlier, at)
        cdef Fades new = Fades()
        new.age = old.age + 1
        if new.age > SETTLING_BLOCKS:
            new.blocks = self.kept * old.blocks + 1
            new.means = self.kept * old.means + (now + earlier) / 2
            new.products = self.kept * old.products + now * earlier
            new.noise = self.kept * old.noise + (now - earlier) * (now - earlier) / 2
        return new

    cdef bint is_rigid(self, Fades sums) noexcept:
        cdef double doubt = self.sigmas * sums.noise / sqrt(max(sums.blocks, 1.0))
        cdef bint steady = sums.blocks * (sums.products + doubt) < (1 + self.variance) * sums.means * sums.means
        return steady and sums.blocks >= self.rigid_blocks


cdef double over_the_sea(const double[::1] powers, Py_ssize_t at) noexcept:
    """A line's three bins, less the mean of those beside it."""
    cdef double added = 0
    cdef Py_ssize_t i
    for i in range(max(at - BESIDE - 1, 0), min(at + BESIDE + 2, powers.shape[0])):
        added += powers[i] * (1 if abs(i - at) <= 1 else -0.5 if abs(i - at) >= BESIDE - 1 else 0)
    return added
