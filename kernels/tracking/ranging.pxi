# Finds the range of a turning radar from one receiver.
#
# Each flash gives a triangle of radar, scatterer and receiver. Its lag is the angle at the radar. The angle at the
# receiver is a difference of bearings, so their bias cancels. The delay gives its size.

from libc.math cimport hypot, pow, tan

cdef enum:
    MOST_A_LOOK = 32

cdef double KEEP_S = 45       # A ship's range changes steadily for about this long.
cdef double THINNEST = 0.25   # A triangle that gives its size no better than this share is left out.
cdef double UNEVEN_SHARE = 0.002, YAW_SHARE = 0.003   # Uneven turning and yaw scale all lags alike, by about this much.
# One sigma of what a bad receiver's error changes by between two bearings, and as a multiple of the errors expected.
cdef double WORST_RIPPLE_DEG = 1.5, MOST_EXCESS = 7
cdef double AGREE_SHARE = 0.03, OUTLIER_SIGMAS = 4.5

cdef struct Flash:
    double time_s, range_m
    double half_m         # Of its detour.
    double random, kept   # The variance of the range, as a share: what averages out, and what stays with its track.
    double by_bearing     # The share for a degree of bearing.
    int64_t track

cdef struct Voter:   # The flashes of one track.
    Flash mean
    int count
    double share    # One sigma of its range.
    double size_m   # What that is a share of.

FLASH = np.dtype((np.void, sizeof(Flash)))


@cython.final
cdef class Ranging:
    cdef object room
    cdef Flash* flashes
    cdef int count
    cdef double ripple_deg, step_error_deg

    def __cinit__(self, double ripple_deg):
        """`ripple_deg` is one sigma of what a good receiver's error changes by between two bearings."""
        self.room, self.ripple_deg = np.empty(0, FLASH), ripple_deg

    def add(self, plots, tracks, double step_error_deg, double swing_deg_s):
        """`tracks` has the number of each plot's track."""
        cdef const Plot* plot = <const Plot*>records(plots, PLOT)
        cdef const int64_t* numbers = <const int64_t*>records(tracks, np.int64)
        cdef int count = self.count, tried = 0, i
        if not 0 < len(plots) == len(tracks):
            raise SkerryError("a look needs its direct path, and each plot a track")
        self.room = with_room(self.room, count + MOST_A_LOOK)
        self.flashes, self.count = <Flash*>records(self.room, FLASH), 0
        for i in range(count):
            self.flashes[self.count] = self.flashes[i]
            self.count += self.flashes[i].time_s > plot.time_s - KEEP_S
        for i in range(len(plots) if step_error_deg < INFINITY else 0):
            if plot[i].variance[LAG] < UNKNOWN and numbers[i] >= 0 and tried < MOST_A_LOOK:
                tried, self.step_error_deg = tried + 1, step_error_deg
                self.add_flash(plot + i, numbers[i], plot.value[BEARING] + swing_deg_s * (plot[i].time_s - plot.time_s))

    def estimate(self, believed):
        """The fields of a Range, or None.

        Errors that stay with a scatterer do not average out, so each of the tracks with these numbers has one vote.
        """
        cdef const int64_t* numbers = <const int64_t*>records(believed, np.int64)
        cdef double ripple_deg = hypot(self.ripple_deg, self.step_error_deg), time_s = 0
        cdef double range_m, sigma_m, opening_mps, opening_sigma_mps
        cdef int count = 0, tracks = len(believed), agreeing, i
        memory = []
        cdef Voter* voters = <Voter*>scratch(memory, tracks, sizeof(Voter))
        cdef double* spare = <double*>scratch(memory, tracks, sizeof(double))
        for i in range(tracks):
            voters[count] = self.voter_of(numbers[i], ripple_deg)
            count += voters[count].count > 1
        if not count:
            return None
        with nogil:
            range_m = most_agreed_m(voters, count)
            for i in range(count):
                voters[i].size_m = max(range_m, 0) + voters[i].mean.half_m
                time_s += (voters[i].mean.time_s - voters[0].mean.time_s) / count
            time_s += voters[0].mean.time_s
            opening_mps, opening_sigma_mps = self.opening(voters, count)
            for i in range(count):
                voters[i].mean.range_m -= opening_mps * (voters[i].mean.time_s - time_s)
            range_m, sigma_m, agreeing, ripple_deg = vote(voters, count, range_m, ripple_deg, spare)
        return range_m, sigma_m, opening_mps, opening_sigma_mps, agreeing, ripple_deg, time_s

    cdef void add_flash(self, const Plot* plot, int64_t track, double radar_deg) noexcept:
        """A scatterer that lies clockwise of the radar is lit before the receiver: the angles have opposite signs."""
        cdef double off = turn_deg(plot.value[BEARING] - radar_deg) * DEGREE, lag = plot.value[LAG] * DEGREE
        cdef double by_bearing = DEGREE / sin(off), by_lag = DEGREE / sin(lag)
        cdef double half_m = LIGHT_M_PER_US * plot.value[DELAY] / 2
        cdef double random = square(by_bearing) * plot.variance[BEARING] + square(by_lag) * plot.variance[LAG]
        cdef double kept = square(by_bearing) * plot.blur[BEARING] + square(by_lag) * plot.blur[LAG]
        if off * lag < 0 and random + kept + square(by_bearing * self.step_error_deg) < square(THINNEST):
            range_m = half_m * (-1 / (tan(off / 2) * tan(lag / 2)) - 1)
            self.flashes[self.count] = Flash(plot.time_s, range_m, half_m, random, kept, by_bearing, track)
            self.count += 1

    cdef Voter voter_of(self, int64_t track, double ripple_deg) noexcept:
        cdef Voter voter
        cdef const Flash* flash
        cdef double weights = 0, pull
        memset(&voter, 0, sizeof(Voter))
        for flash in self.flashes[:self.count]:
            if flash.track == track:
                weights += 1 / flash.random
                pull = 1 / flash.random / weights
                voter.mean.time_s += pull * (flash.time_s - voter.mean.time_s)
                voter.mean.range_m += pull * (flash.range_m - voter.mean.range_m)
                voter.mean.half_m += pull * (flash.half_m - voter.mean.half_m)
                voter.mean.kept += pull * (flash.kept - voter.mean.kept)
                voter.mean.by_bearing += pull * (flash.by_bearing - voter.mean.by_bearing)
                voter.count += 1
        voter.mean.track = track
        voter.share = sqrt(1 / weights + voter.mean.kept + square(voter.mean.by_bearing * ripple_deg))
        return voter

    cdef (double, double) opening(self, const Voter* voters, int count) noexcept nogil:
        """The range's rate and its sigma. How the range changes shows within each track, whatever its own error."""
        cdef double levers = 1e-9, moments = 0, spans = 1e-9, sizes_m = 0, sigma_m, since_s, moved_m, noise, trust
        cdef const Voter* voter
        cdef const Flash* flash
        for voter in voters[:count]:
            sizes_m += voter.size_m
            for flash in self.flashes[:self.count]:
                if flash.track == voter.mean.track:
                    sigma_m = sqrt(flash.random) * voter.size_m
                    since_s, moved_m = flash.time_s - voter.mean.time_s, flash.range_m - voter.mean.range_m
                    spans += square(since_s)
                    if fabs(moved_m) < OUTLIER_SIGMAS * sigma_m + SPEED_MPS * fabs(since_s):
                        levers += square(since_s / sigma_m)
                        moments += since_s * moved_m / square(sigma_m)
        noise = 1 / levers + square(YAW_SHARE * sizes_m) / count / spans + square(self.step_error_deg * SPEED_MPS)
        trust = square(SPEED_MPS) / (square(SPEED_MPS) + noise)
        return trust * moments / levers, sqrt(trust * noise)


cdef double most_agreed_m(const Voter* voters, int count) noexcept nogil:
    """The range that most agree with, since ghosts can be many but do not agree."""
    cdef double most = -INFINITY, best_m = 0, support, off_share
    cdef const Voter* voter
    cdef const Voter* other
    for voter in voters[:count]:
        support = -1e-3 * voter.share
        for other in voters[:count]:
            off_share = (other.mean.range_m - voter.mean.range_m) / (fabs(other.mean.range_m) + other.mean.half_m)
            if square(off_share) < square(3 * other.share) + square(AGREE_SHARE):
                support += other.count / sqrt(other.share)
        if support > most:
            most, best_m = support, voter.mean.range_m
    return best_m


cdef (double, double, int, double) vote(
    const Voter* voters, int count, double range_m, double ripple_deg, double* spare
) noexcept nogil:
    """Refine a range. Return it, its sigma, how many agree on it, and the ripple that their disagreement shows."""
    cdef double excess = 1, votes = 0, ranges_m = 0, slopes_m = 0, misfit, weight, variance
    cdef int agreeing = 0, i
    for _ in range(4):
        for i in range(count):
            spare[i] = misfit_of(voters + i, range_m)
        excess = min(max(1.5 * quantile(spare, count, 0.5, spare), 1), MOST_EXCESS) if count > 2 else 1
        votes = ranges_m = slopes_m = agreeing = 0
        for i in range(count):
            misfit = misfit_of(voters + i, range_m) / excess
            weight = square(max(1 - square(misfit / OUTLIER_SIGMAS), 1e-3) / (voters[i].share * voters[i].size_m))
            votes, agreeing = votes + weight, agreeing + (misfit < 3)
            ranges_m += weight * voters[i].mean.range_m
            slopes_m += weight * voters[i].mean.by_bearing * voters[i].size_m
        range_m = ranges_m / votes
    # Ripple moves neighbouring bearings alike, so their disagreement shows only part of it.
    ripple_deg = min(ripple_deg * pow(excess, 1.5), ripple_deg + WORST_RIPPLE_DEG)
    variance = square(excess) / votes * (1 + 3 / square(max(agreeing, 1))) + square(UNEVEN_SHARE * range_m)
    variance += square(slopes_m / votes * ripple_deg)   # The error of the radar's own bearing is in every triangle.
    return range_m, sqrt(variance), agreeing, ripple_deg


cdef inline double misfit_of(const Voter* voter, double range_m) noexcept nogil:
    return fabs(voter.mean.range_m - range_m) / (voter.share * voter.size_m)
