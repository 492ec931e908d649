"""Turns pulses into the LSTM's inputs. Times are subtracted as integers before any becomes a float.

The first 16 features come from anchors.pxi, and the rest from frames.pxi and paths.pxi. expected.pxi picks the pulses
that need none.
"""

import numpy as np

from skerry.kernels.guard import Guard

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport INT32_MAX, INT32_MIN, INT64_MIN, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memmove, memset

include "batch.pxi"
include "anchors.pxi"
include "paths.pxi"
include "frames.pxi"
include "expected.pxi"
include "records.pxi"

# Most features are the logarithm of a measure's size, with its sign. For each, the measure's unit and a floor to add.
LINEAR = 0, 0
FIRST_SCALES = {
    "gap": (1, 0.1), "gap_to_lull": (1, 0.001), "pri_cycles": (1, 0.01), "pri_error": (0.125, 1),
    "timing_spread": LINEAR, "interval_error": (1, 0.05), "interval_matches": (1, 1), "off_bearing": LINEAR,
    "bearing_spread": LINEAR, "bearing_step": (1, 0.1), "sector_lead": LINEAR, "pa_step": (4, 1),
    "pa_to_anchor": (2, 1), "pa_to_level": (4, 1), "pa_spread": (1, 0.25), "carrier_step": (1, 0),
}
SCALES = FIRST_SCALES | {
    "copy_gap": (1, 0.001), "rf_to_parent": (1, 1), "pw_to_parent": (0.06, 1), "pa_to_parent": (2, 1),
    "unlike_share": LINEAR, "delay_repeat": (1, 0.05), "latest_error": (0.5, 1), "nearest_error": (1, 0.1),
    "below_peak": LINEAR, "off_peak_bearing": (1, 0.1), "pa_to_loud": (2, 1), "off_loud_bearing": (1, 0.1),
    "loud_error": (1, 0.1), "outshone_share": LINEAR, "unbroken": (1, 1000), "age": (1, 1),
    "path_heard": (1, 0), "path_error": (1, 0.1), "path_lead": (0.5, 1), "path_quiet": (1, 0.03),
}
FEATURES, FRAME_FEATURES = tuple(FIRST_SCALES), tuple(SCALES)
PAPER_FEATURES = ("rf_mhz", "pa_dbm", "pw_us", "pri_us", "toa_us", "doa_deg", "delta_toa_us")

cdef enum:
    TRACKS = 1024
    NARROW_ROW = 16
    WIDE_ROW = 36
    ABREAST = 4   # rows whose logarithms are taken together

cdef struct Emitter:   # Besides its Track.
    Calm calm
    Frames frames
    Paths paths

MAX_EMITTERS = TRACKS
cdef object UINT8 = np.dtype(np.uint8), INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)
cdef float[WIDE_ROW] per_unit = [unit and 1 / unit for unit, _ in SCALES.values()]
cdef float[WIDE_ROW] floors = [floor for _, floor in SCALES.values()]


cdef inline void take_logs(float* rows, int count, int width) noexcept nogil:
    """Turn up to ABREAST rows of measures into features. Their waits overlap, since their stores come last."""
    cdef float features[ABREAST]
    cdef float measure, size
    cdef Py_ssize_t row, i
    for i in range(width):
        for row in range(count):
            measure = rows[row * width + i]
            size = rough_log(fabsf(measure) * per_unit[i] + floors[i])
            features[row] = from_bits(bits_of(size) ^ bits_of(measure) & INT32_MIN) if per_unit[i] else measure
        for row in range(count):
            rows[row * width + i] = features[row]


cdef inline void describe(const Track* track, const Pulse* pulse, Sighting seen, float* out) noexcept nogil:
    """Write the measures behind FEATURES. All are differences or ratios."""
    cdef int matches = 0, i
    cdef float nearest_us = 1e30, error_us
    for i in range(INTERVALS):   # A staggered PRI has no one period, but its intervals recur.
        error_us = fabsf(seen.since_anchor_us - track.intervals_us[i])
        nearest_us = min(nearest_us, error_us)
        matches += error_us < 3
    out[0] = seen.gap_us
    out[1] = seen.lead
    out[2] = seen.since_anchor_us / seen.pri_us
    out[3] = seen.pri_error_us
    out[4] = track.log_timing_spread
    out[5] = nearest_us
    out[6] = matches
    out[7] = seen.log_off_bearing
    out[8] = track.log_bearing_spread
    out[9] = degrees_apart(seen.bearing, track.last_bearing)
    out[10] = track.sector_lead[sector_of(seen.bearing)]
    out[11] = pulse.pa_dbm - track.last_pa_dbm
    out[12] = pulse.pa_dbm - track.anchor_dbm
    out[13] = pulse.pa_dbm - track.level_dbm
    out[14] = track.level_spread_db
    # An echo repeats the frequency and width of its direct pulse, which shows when the radar is agile.
    out[15] = (
        1 + fabsf(pulse.rf_mhz - track.last_rf_mhz) * <float>0.125
        + 4 * fabsf(pulse.pw_us - track.last_pw_us) / (fabsf(pulse.pw_us) + fabsf(track.last_pw_us) + <float>1e-6)
    )


cdef inline void study(
    Track* track, Emitter* known, const Pulse* pulse, Sighting seen, Likeness like, bint expected, float* out
) noexcept nogil:
    """Learn from a pulse, and unless it was expected write the measures behind FRAME_FEATURES."""
    cdef Calm* calm = &known.calm
    if not expected:
        describe(track, pulse, seen, out)
        describe_frames(track, &known.frames, pulse, seen, like, out + 16)
        calm.undoubted = calm.unstudied = 0
    if calm.undoubted < UNDOUBTED:
        follow_path(&known.paths, pulse.pa_dbm, seen.gap_us, seen.pri_us, out + 32)
        calm.undoubted += expected
    if calm.undoubted == UNDOUBTED:
        forget_paths(&known.paths)
        calm.unstudied = STUDIED - 1
    cdef float off_db = surprise_db(&known.frames, pulse)
    cdef bint anchored = learn_frames(track, &known.frames, pulse, seen, like, expected)
    judge_calm(calm, track, &known.frames, seen, like, anchored, off_db)


@cython.final
cdef class PulseFeatures:
    """Follows up to MAX_EMITTERS emitters. One more takes the place of the one heard longest ago."""

    cdef object guard
    cdef uint8_t[::1] memory
    cdef Track* tracks
    cdef int32_t used
    cdef uint64_t heard
    cdef int32_t hints[TRACKS]   # by the low bits of an emitter's number: where it was last found

    def __cinit__(self):
        self.guard = Guard(self)
        self.memory = np.empty(TRACKS * sizeof(Track), np.uint8)
        self.tracks = <Track*>&self.memory[0]

    def reset(self):
        """Forget every emitter."""
        with self.guard:
            self.used = 0

    def process(self, pulses):
        """Return, for each pulse, its FEATURES, the index of its track, and whether that track starts with it.

        A track starts again if its time jumps back by more than 50 ms.
        """
        check_pulses(pulses)
        pulses = as_batch(pulses)
        cdef const Pulse* batch = <const Pulse*>buffer_of(pulses).data
        cdef Py_ssize_t count = len(pulses), i
        results = np.empty((count, NARROW_ROW), np.float32), np.empty(count, np.int32), np.empty(count, np.uint8)
        cdef float[:, ::1] features = results[0]
        cdef int32_t[::1] indices = results[1]
        cdef uint8_t[::1] fresh = results[2]
        cdef const Pulse* pulse
        cdef Track* track
        cdef Sighting seen
        with self.guard, nogil:
            for i in range(count):
                pulse = batch + i
                indices[i] = self.find(pulse, &fresh[i])
                track = self.tracks + indices[i]
                seen = sight(track, pulse, glance(track, pulse))
                describe(track, pulse, seen, &features[i, 0])
                learn(track, pulse, seen, False)
                take_logs(&features[i, 0], 1, NARROW_ROW)
        return results

    cdef inline int32_t find(self, const Pulse* pulse, uint8_t* fresh) noexcept nogil:
        cdef int32_t* hint = &self.hints[pulse.emitter & (TRACKS - 1)]
        cdef bint known = hint[0] < self.used and self.tracks[hint[0]].emitter == pulse.emitter
        if not known:
            known = self.search(pulse.emitter, hint)
        cdef Track* track = self.tracks + hint[0]
        fresh[0] = not known or clock_restarted(track, pulse)
        if fresh[0]:
            begin(track, pulse)
        self.heard += 1
        track.last_heard = self.heard
        return hint[0]

    cdef bint search(self, int32_t emitter, int32_t* index) noexcept nogil:
        """Find the emitter's track, or else a place for it."""
        cdef int32_t i, stalest = 0
        for i in range(self.used):
            if self.tracks[i].emitter == emitter:
                index[0] = i
                return True
            if self.tracks[i].last_heard < self.tracks[stalest].last_heard:
                stalest = i
        index[0] = self.used if self.used < TRACKS else stalest
        self.used = min(self.used + 1, <int32_t>TRACKS)
        return False


cdef class FrameFeatures:
    """As PulseFeatures, for radars that send frames or hop. A pulse that is surely direct gets no features.

    Its caller checks the pulses, and keeps it to one thread.
    """

    cdef PulseFeatures emitters
    cdef uint8_t[::1] memory
    cdef Emitter* known

    def __cinit__(self):
        self.emitters = PulseFeatures()
        self.memory = np.empty(TRACKS * sizeof(Emitter), np.uint8)
        self.known = <Emitter*>&self.memory[0]

    def reset(self):
        """Forget every emitter."""
        self.emitters.reset()

    def process(self, pulses):
        """As `PulseFeatures.process`, with FRAME_FEATURES, for the doubtful pulses only; and lastly their rows."""
        pulses = as_batch(pulses)
        cdef const Pulse* batch = <const Pulse*>buffer_of(pulses).data
        cdef Py_ssize_t count = len(pulses), doubtful = 0, i
        results = (empty((count + ABREAST, WIDE_ROW), FLOAT32), empty(count, INT32), empty(count, UINT8),
                   empty(count, INT64))
        cdef float* features = <float*>buffer_of(results[0]).data
        cdef int32_t* indices = <int32_t*>buffer_of(results[1]).data
        cdef uint8_t* fresh = <uint8_t*>buffer_of(results[2]).data
        cdef int64_t* rows = <int64_t*>buffer_of(results[3]).data
        with nogil:
            for i in range(count):
                rows[doubtful] = i
                indices[doubtful] = self.emitters.find(batch + i, fresh + doubtful)
                doubtful += self.step(batch + i, indices[doubtful], fresh[doubtful], features + doubtful * WIDE_ROW)
            for i in range((doubtful + ABREAST - 1) // ABREAST):
                take_logs(features + i * ABREAST * WIDE_ROW, ABREAST, WIDE_ROW)
        part = slice(doubtful)
        return results[0][part], results[1][part], results[2][part], results[3][part]

    cdef inline bint step(self, const Pulse* pulse, int32_t index, bint fresh, float* out) noexcept nogil:
        """Return whether the pulse is doubtful, and if so write its measures."""
        cdef Track* track = self.emitters.tracks + index
        cdef Emitter* known = self.known + index
        if fresh:
            memset(known, 0, sizeof(Emitter))
            begin_frames(&known.frames, pulse)
        cdef Sighting seen = glance(track, pulse)
        cdef Likeness like = compare(&known.frames, pulse, seen)
        cdef bint expected = known.calm.holds and is_expected(&known.calm, track, &known.frames, pulse, seen, like)
        if expected:
            track.bearing += (<int16_t>(seen.bearing - track.bearing) + 16) >> 5
        if expected and known.calm.unstudied:
            known.calm.unstudied -= 1
            keep_up(track, &known.frames, pulse, seen, like)
        else:
            study(track, known, pulse, sight(track, pulse, seen), like, expected, out)
        return not expected


cdef class PulseWindows:
    """The paper's input: for each pulse, PAPER_FEATURES of its emitter's last `length` pulses.

    TOA counts from an emitter's first pulse, which also fills the windows that reach back before it. It wraps at
    `toa_span_ns`, since a TOA far beyond those that a network was trained on drowns its other features.
    """

    cdef PulseFeatures emitters
    cdef uint64_t toa_span_ns
    cdef int64_t first_ns[TRACKS]
    cdef float[:, :, ::1] windows

    def __init__(self, length=32, toa_span_ns=2**63):
        if length < 1 or toa_span_ns < 1:
            raise SkerryError(f"a window's length and span of TOA must be positive, not {length} and {toa_span_ns}")
        self.emitters = PulseFeatures()
        self.emitters.guard = Guard(self)
        self.toa_span_ns = toa_span_ns
        self.windows = np.empty((TRACKS, length, len(PAPER_FEATURES)), np.float32)

    def reset(self):
        """Forget every emitter."""
        self.emitters.reset()

    def process(self, pulses):
        """Return float32 windows, shaped (pulses, length, 7), oldest pulse first."""
        check_pulses(pulses)
        pulses = as_batch(pulses)
        cdef const Pulse* batch = <const Pulse*>buffer_of(pulses).data
        cdef Py_ssize_t length = self.windows.shape[1], i
        windows = np.empty((len(pulses), length, len(PAPER_FEATURES)), np.float32)
        cdef float[:, :, ::1] out = windows
        with self.emitters.guard, nogil:
            for i in range(out.shape[0]):
                memcpy(&out[i, 0, 0], self.slide(batch + i), length * 7 * sizeof(float))
        return windows

    cdef const float* slide(self, const Pulse* pulse) noexcept nogil:
        """Add the pulse to its emitter's window, and return that."""
        cdef uint8_t fresh
        cdef Py_ssize_t index = self.emitters.find(pulse, &fresh), last = self.windows.shape[1] - 1, i
        cdef Track* track = self.emitters.tracks + index
        cdef float* rows = &self.windows[index, 0, 0]
        cdef float* row = rows + 7 * last
        if fresh:
            self.first_ns[index] = pulse.toa_ns
        cdef uint64_t toa_ns = <uint64_t>max(pulse.toa_ns, self.first_ns[index]) - <uint64_t>self.first_ns[index]
        memmove(rows, rows + 7, last * 7 * sizeof(float))
        row[6] = microseconds(pulse.toa_ns, track.last_ns)
        learn(track, pulse, sight(track, pulse, glance(track, pulse)), False)
        row[0] = pulse.rf_mhz
        row[1] = pulse.pa_dbm
        row[2] = pulse.pw_us
        row[3] = pulse.pri_us if pulse.pri_us > 0 else track.pri_us
        row[4] = microseconds(toa_ns % self.toa_span_ns, 0)
        row[5] = pulse.doa_deg
        if fresh:
            for i in range(last):
                memcpy(rows + 7 * i, row, 7 * sizeof(float))
        return rows
