# cython: binding=False
"""Sorts a mixed stream of pulses by emitter, as it arrives.

A pulse joins a track that is near it in frequency and width. Where several are, its bearing and its time choose
(tracks.pxi). Pulses that are near none wait in a pool, until strays.pxi finds a radar among them. A radar may have
several tracks, for the pulses of its frame, its hops and its range scales, and they all carry its number.

Every so often a track is reviewed (reviews.pxi). trains.pxi finds the trains of pulses in it, and kinship.pxi judges by
their clocks whether they, and those of other tracks, are one radar's. Where echoes crowd out any train, crowds.pxi
judges instead.
"""

import numpy as np

cimport cython
from libc.math cimport copysignf, fabsf, logf, sqrtf
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy, memset

include "batch.pxi"
include "pulse.pxi"
include "sample.pxi"
include "trains.pxi"
include "strays.pxi"
include "kinship.pxi"
include "crowds.pxi"
include "tracks.pxi"
include "reviews.pxi"

cdef enum:
    RUN = 64                  # pulses that are tallied together
    TALLY = TRACKS * TRACKS   # What a track adds to the tally of a pulse that it reaches, besides its index.
    UNNUMBERED = -1           # arrays.NO_EMITTER
    EXPIRY_US = 30_000_000    # six turns of the slowest antenna
    SWEEP_US = 1_000_000
    SWEEP_NS = 1000 * SWEEP_US

MAX_TRACKS = TRACKS


@cython.final
cdef class EmitterTracks(TrackTable):
    """Keeps up to MAX_TRACKS tracks. Radars are numbered from 0 as they appear. A number is never used twice."""

    cdef bint started, numbered
    cdef int64_t swept_ns
    cdef double origin_deg
    cdef Sample pool
    cdef int pool_slot

    def reset(self):
        self.used = self.pool.count = self.pool_slot = self.next_number = self.started = self.numbered = 0

    def process(self, pulses):
        """A copy of checked pulses, in time order, with `emitter` filled in. Strays keep NO_EMITTER.

        Once a pulse has come with a number, the sensor is trusted to give them, and all pass as they are.
        """
        pulses = as_batch(pulses)
        if self.numbered:
            return pulses
        cdef Buffer batch = buffer_of(pulses)
        copy = empty(batch.size, PULSE)
        cdef Pulse* pulse = <Pulse*>buffer_of(copy).data
        cdef Py_ssize_t done = 0
        with nogil:
            memcpy(pulse, batch.data, batch.size * sizeof(Pulse))
            while done < batch.size and not self.numbered:
                done += self.place_run(pulse + done, min(batch.size - done, <Py_ssize_t>RUN))
        return copy

    cdef int place_run(self, Pulse* pulses, int count) noexcept nogil:
        """Number pulses for as long as the tracks stay as they are, and return how many that was.

        The tracks that reach each pulse are tallied first, for many pulses at once. As a rule there is one, and the
        tally then names it.
        """
        cdef float keys[2][RUN]
        cdef int32_t tallies[RUN]
        cdef int i, index
        for i in range(count):
            keys[RF][i], keys[PW][i], tallies[i] = pulses[i].rf_mhz, pulses[i].pw_us, 0
        for index in range(self.used):
            for i in range(count):
                tallies[i] += (TALLY + index) & -self.reaches(index, keys[RF][i], keys[PW][i])
        self.changed = False
        for i in range(count):
            if pulses[i].emitter != UNNUMBERED:
                self.numbered = True
                return i
            if not self.started or <uint64_t>pulses[i].toa_ns - <uint64_t>self.swept_ns + SWEEP_NS > 2 * SWEEP_NS:
                self.sweep(pulses + i)   # The clock has moved that far, either way.
            if self.changed:
                return i
            pulses[i].emitter = self.place(pulses + i, tallies[i])
        return count

    cdef inline int32_t place(self, const Pulse* pulse, int32_t tally) noexcept nogil:
        """The number of the pulse's radar, or -1."""
        cdef int16_t bearing = bearing_from(self.origin_deg, pulse.doa_deg)
        cdef int index = tally % TRACKS
        if tally == TALLY + index and is_on_beat(self.tracks + index, pulse, bearing):
            return self.take(index, pulse, bearing, True)
        return self.search(pulse, bearing, tally)

    cdef int32_t search(self, const Pulse* pulse, int16_t bearing, int32_t tally) noexcept nogil:
        """`place`, for a pulse that is not just what its only track expects."""
        cdef int near[TRACKS]
        cdef int i, rivals = tally > 0, best = -1
        cdef float cost, least = NEVER
        cdef bint beats = False, on_beat
        near[0] = tally % TRACKS
        if tally >= 2 * TALLY:
            rivals = 0
            for i in range(self.used):
                near[rivals] = i
                rivals += self.reaches(i, pulse.rf_mhz, pulse.pw_us)
        for i in near[:rivals]:
            on_beat = rivals > 1 and is_on_beat(self.tracks + i, pulse, bearing)
            cost = other_cost(self.tracks + i, pulse, bearing)
            if on_beat:
                cost = min(cost, beat_cost(self.tracks + i, pulse, bearing))
            cost += self.key_cost(i, pulse)
            if cost < least:
                least, best, beats = cost, i, on_beat
        if not beats and (best < 0 or self.tracks[best].beat.pri_us):
            i = self.find_host(pulse, bearing, least)
            if best < 0:
                return self.gather(pulse, bearing, i)
            if i >= 0:
                return self.tracks[i].number
        if not beats and rivals > 1:
            for i in near[:rivals]:
                note_delay(self.tracks + i, pulse)
        return self.take(best, pulse, bearing, beats)

    cdef inline int32_t take(self, int index, const Pulse* pulse, int16_t bearing, bint beats) noexcept nogil:
        """Add a pulse to a track, and return its radar's number."""
        cdef Track* track = self.tracks + index
        cdef int32_t number = track.number
        # Pulses that fit badly may be a newcomer's, so they bring the review forward.
        if self.misfit(index, pulse.rf_mhz, pulse.pw_us) > 14 and not is_prompt(track, pulse):
            track.due -= track.wait // 16
        elif not beats and track.sparse and not is_prompt(track, pulse):
            track.due -= track.wait // 128
        follow(track, pulse, bearing, beats)
        track.due -= 1
        if track.due <= 0:
            self.review(index)
        return number

    cdef int find_host(self, const Pulse* pulse, int16_t bearing, float least) noexcept nogil:
        """The track whose echo this may be, though too long for it, if that costs under `least`. Else -1."""
        cdef int i, host = -1
        cdef float off, cost
        cdef const Track* track
        for i in range(self.used):
            track, off = self.tracks + i, pulse.rf_mhz - self.centre[RF][i]
            if (0 <= pulse.pw_us - self.centre[PW][i] - self.reach[PW][i] < HULL_US
                    and fabsf(off) < self.reach[RF][i] and may_host(track)
                    and (is_prompt(track, pulse) or pulse.pa_dbm < track.peak_dbm - ECHO_DB)):
                off *= track.sharpness[RF]
                cost = tails(off * off) - rough_log(track.sharpness[RF]) + other_cost(track, pulse, bearing)
                if cost < least:
                    least, host = cost, i
        return host

    cdef inline float key_cost(self, int index, const Pulse* pulse) noexcept nogil:
        return self.tracks[index].log_spread + tails(self.misfit(index, pulse.rf_mhz, pulse.pw_us))

    cdef int32_t gather(self, const Pulse* pulse, int16_t bearing, int host) noexcept nogil:
        """Put a pulse in the pool, and start a track if it shows a radar there. Return its radar's number, or -1."""
        cdef int32_t number = self.tracks[host].number if host >= 0 else -1
        if host >= 0 and is_prompt(self.tracks + host, pulse):
            return number
        cdef int newest = self.pool_slot
        put(&self.pool, newest, pulse, bearing)
        self.pool_slot = (newest + 1) % SAMPLE
        self.pool.count = min(self.pool.count + 1, <int>SAMPLE)
        if self.used == TRACKS:
            return number
        cdef Sample* ring = &self.tracks[self.used].ring
        if not (find_hopper(&self.pool, newest, ring) or find_radar(&self.pool, newest, ring)):
            return number
        cdef Train train
        cdef uint8_t member[SAMPLE]
        find_train(ring, &train, member)
        # Long echoes whose direct pulses were lost gather here too, but only a few from each bearing, and slowly.
        cdef bint crowd = ring.count == ALIKE and microseconds(pulse.toa_ns, ring.toa_ns[0]) < LONGEST_PRI_US
        cdef int fewest = 8 + (ring.count // 2 if ring.count < ALIKE else 0)
        if host >= 0 and self.tracks[host].sparse and train.pulses.count < fewest and not crowd:
            return number
        if self.find_source(&train, -1) >= 0:
            return number
        self.start(False)
        self.drain_pool(self.used - 1)
        return self.tracks[self.used - 1].number

    cdef void drain_pool(self, int index) noexcept nogil:
        """Take out what this track has explained; or with no track, what is too old to matter."""
        cdef Sample old
        cdef int i
        in_order(&self.pool, self.pool_slot if self.pool.count == SAMPLE else 0, &old)
        self.pool.count = 0
        for i in range(old.count):
            if not (self.expired(old.toa_ns[i]) if index < 0
                    else self.reaches(index, old.keys[RF][i], old.keys[PW][i])):
                append(&self.pool, &old, i)
        self.pool_slot = self.pool.count % SAMPLE

    cdef inline bint expired(self, int64_t toa_ns) noexcept nogil:
        """Long ago, or by a clock that has since started again."""
        return microseconds(self.swept_ns, toa_ns) > EXPIRY_US or microseconds(toa_ns, self.swept_ns) > SWEEP_US

    cdef void sweep(self, const Pulse* pulse) noexcept nogil:
        cdef int i
        if not self.started:   # Bearings count from the first, so that turning them all changes nothing.
            self.origin_deg, self.started = pulse.doa_deg, True
        self.swept_ns = pulse.toa_ns
        self.drain_pool(-1)
        for i in range(self.used - 1, -1, -1):
            if self.expired(self.tracks[i].last_ns):
                self.end(i)
