# The paths by which a radar with a fixed PRI is heard. Each repeats at its own phase of the PRI, so its pulses can be
# averaged whatever is lost between them. The direct path is then the strongest by a margin that no one pulse shows,
# and has the longest quiet before it, even when an echo comes over half a PRI late.

cdef enum:
    PATHS = 8          # A new one takes the place of the weakest.
    PATH_MEMORY = 48   # pulses, that a path's power is averaged over
    PATH_LIFE = 12     # PRIs unheard

cdef const float SAME_PHASE_US = 8   # Over three sigmas of a difference between the poorest times of arrival.
cdef const float UNHEARD_DBM = -1000

cdef struct Paths:
    float since_us[PATHS]
    float level_db[PATHS]   # above UNHEARD_DBM
    float heard[PATHS]   # pulses, up to PATH_MEMORY; zero for a free place
    float pri_us


cdef inline void forget_paths(Paths* paths) noexcept nogil:
    memset(paths.heard, 0, sizeof(paths.heard))


cdef void follow_path(Paths* paths, float pa_dbm, float gap_us, float pri_us, float* out) noexcept nogil:
    """Add the pulse to the path that is due, or start one.

    Write the last four of FRAME_FEATURES. They measure that path against the others that are heard about as often.
    """
    cdef float phases_us[PATHS]
    cdef float per_pri = 1 / pri_us, level_db = max(pa_dbm - UNHEARD_DBM, <float>1), cycles, off_us, heard
    cdef int32_t nearest = bits_of(SAME_PHASE_US), weakest = INT32_MAX
    cdef float rival_db = 0, quiet_us = pri_us
    cdef bint rivals
    cdef int i, own
    if fabsf(pri_us - paths.pri_us) > SAME_PHASE_US:
        forget_paths(paths)
    paths.pri_us = pri_us
    for i in range(PATHS):
        paths.since_us[i] = min(paths.since_us[i] + gap_us, <float>1e6)
        cycles = nearest_whole(paths.since_us[i] * per_pri)
        off_us = paths.since_us[i] - cycles * pri_us
        paths.heard[i] = heard = only_if(cycles < PATH_LIFE, paths.heard[i])
        phases_us[i] = off_us + only_if(off_us < 0, pri_us)
        nearest = min(nearest, tagged(fabsf(off_us) + only_if(cycles * heard == 0, SAME_PHASE_US), i, PATHS))
        weakest = min(weakest, tagged(only_if(heard > 0, paths.level_db[i]), i, PATHS))
    cdef bint due = nearest < bits_of(SAME_PHASE_US)
    own = (nearest if due else weakest) & (PATHS - 1)
    heard = min(paths.heard[own] + 1, <float>PATH_MEMORY) if due else 1
    for i in range(PATHS):
        rivals = (4 * paths.heard[i] > heard) & (i != own)
        rival_db = max(rival_db, only_if(rivals, paths.level_db[i]))
        quiet_us = min(quiet_us, phases_us[i] + only_if(not rivals, pri_us))
    level_db = paths.level_db[own] + (level_db - paths.level_db[own]) / heard if due else level_db
    paths.since_us[own], paths.heard[own], paths.level_db[own] = 0, heard, level_db
    out[0], out[1] = heard, from_bits(nearest)
    out[2], out[3] = min(level_db - rival_db, <float>40), quiet_us * per_pri
