"""The position pipeline: sorted pulses in, emitters and contacts out.

For each radar: radar/looks.py makes plots, radars.py tracks them and finds its range, and carriers.py what it is on.
For all of them: contacts.py and emitters.py, which ask dark.py. What is learnt of the site goes into memory.py.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from skerry.edge.radar.looks import time_of
from skerry.edge.radar.scan import NO_PULSES
from skerry.edge.reports import Contact, Emitter
from skerry.edge.tracking.contacts import ContactList
from skerry.edge.tracking.emitters import emitter_of, lend_positions
from skerry.edge.tracking.memory import SiteMemory
from skerry.edge.tracking.radars import TrackedRadar, mark_sisters
from skerry.edge.tracking.sites import Site
from skerry.edge.tracking.surroundings import Situation
from skerry.kernels.arrays import Array, Pulses
from skerry.kernels.guard import Guard
from skerry.kernels.radar.emitters import MAX_TRACKS
from skerry.kernels.radar.lots import LOT_NS, LOT_PULSES, Lot
from skerry.kernels.tracking.scatterers import LOST_S

Finding: TypeAlias = Contact | Emitter

REPEAT_S = 4.5  # All that is held is drawn and reported once this has passed,
NEW_S = 0.9  # or this, after a radar's first look.
BRIEF_S = 120  # At the end of fewer seconds of pulses, ships are called dark on what there is.


class Locator:
    """Takes pulses in time order, with their results from `PulseSorter`. The cuts between calls change nothing.

    `sites` are where radars may be: a list, or a function that gives the `Situation` at a time on the pulses' clock.
    What is learnt of the site is added to `memory`.
    """

    def __init__(
        self, sites: Sequence[Site] | Callable[[float], Situation] = (), memory: SiteMemory | None = None
    ) -> None:
        self._guard = Guard(self)
        self._situation = sites if callable(sites) else lambda _: Situation(sites)
        self.memory = memory or SiteMemory()
        self._contacts = ContactList(self.memory)
        self._radars: dict[int, TrackedRadar] = {}
        self._lot, self._listened_s = Lot(), 0.0
        self._now_s = self._drawn_s = -math.inf

    @property
    def due_ns(self) -> int:
        """Pulses that are earlier than this are only stored."""
        return self._lot.first_ns + LOT_NS

    def process(self, pulses: Pulses, results: Array) -> list[Finding]:
        with self._guard:
            findings: list[Finding] = []
            emitter, p_direct = np.asarray(results["emitter"], np.int32), np.asarray(results["p_direct"], np.float32)
            while len(pulses):
                taken = self._lot.take(pulses, emitter, p_direct)
                pulses, emitter, p_direct = pulses[taken:], emitter[taken:], p_direct[taken:]
                if len(pulses) or self._lot.count == LOT_PULSES:
                    self._share_out()
                    is_new = any(radar.is_shown and not len(radar.now) for radar in self._radars.values())
                    if abs(self._now_s - self._drawn_s) > (NEW_S if is_new else REPEAT_S):
                        findings += self._draw()
            return findings

    def wait(self, seconds: float) -> list[Finding]:
        """No pulse has come for this long. Contacts must still be lost in time."""
        with self._guard:
            self._share_out()
            self._now_s += seconds
            for radar in self._radars.values():
                radar.take(radar.looks.flush(self._now_s))
            return self._draw()

    def finish(self) -> list[Finding]:
        """The last word on everything that is held."""
        with self._guard:
            self._share_out()
            for radar in self._radars.values():
                radar.take(radar.looks.flush(self._now_s))
            return self._draw(is_last=True)

    def restart(self) -> list[Finding]:
        """The sensor's clock has started again, or its bearings mean something else. Every contact is lost."""
        with self._guard:
            self._radars, self._lot = {}, Lot()
            return self._draw()

    def _share_out(self) -> None:
        if not self._lot.count:
            return
        now_s = self._now_s = self._lot.last_ns / 1e9
        self._listened_s += now_s - self._lot.first_ns / 1e9
        shares = self._lot.share_out()
        self._forget()
        for emitter in shares:
            if emitter not in self._radars and len(self._radars) < MAX_TRACKS:
                self._radars[emitter] = TrackedRadar(now_s)
        for emitter, radar in self._radars.items():
            own = shares.get(emitter, NO_PULSES)
            radar.take(radar.looks.add(own, now_s))
            radar.heard_s = time_of(own, -1) if len(own) else radar.heard_s

    def _forget(self) -> None:
        self._radars = {e: radar for e, radar in self._radars.items() if -1 < self._now_s - radar.heard_s < LOST_S}

    def _draw(self, is_last: bool = False) -> list[Finding]:
        self._forget()
        now_s = self._now_s
        for radar in self._radars.values():
            radar.echoes.forget(now_s)
        radars = {emitter: radar for emitter, radar in self._radars.items() if radar.is_shown}
        if not (radars or self._contacts.contacts):
            return []
        situation, self._drawn_s = self._situation(now_s), now_s
        for radar in radars.values():
            radar.advance(now_s)
            radar.identify(situation, self.memory, now_s, is_last)
        mark_sisters(radars.values())
        lend_positions(radars, situation, self.memory.bias_deg)
        baselines = {emitter: found for emitter, radar in radars.items() if (found := radar.baseline(situation))}
        hurry = is_last and self._listened_s < BRIEF_S
        findings: list[Finding] = [*self._contacts.draw(radars, baselines, situation, now_s, hurry)]
        findings += [
            emitter_of(e, radar, baselines.get(e), situation, self.memory, self._contacts.unmoving, now_s, hurry)
            for e, radar in radars.items()
            if radar.has_bearings or e in baselines
        ]
        return findings + [contact for _, contact in sorted(self._contacts.contacts.items())]


def last_words(findings: Iterable[Finding]) -> tuple[list[Emitter], list[Contact]]:
    """Each radar as it was last heard, and the last word on each contact that was not withdrawn."""
    emitters: dict[int, Emitter] = {}
    contacts: dict[int, Contact] = {}
    for found in findings:
        if isinstance(found, Contact):
            contacts[found.contact] = found
        else:
            is_stale = found.time_s - (found.heard_s or found.time_s) > 2 * REPEAT_S
            emitters[found.emitter] = emitters.get(found.emitter, found) if is_stale else found
    return [emitters[n] for n in sorted(emitters)], [contacts[n] for n in sorted(contacts) if not contacts[n].withdrawn]


def last_emitters(findings: Iterable[Finding]) -> list[Emitter]:
    return last_words(findings)[0]


def last_contacts(findings: Iterable[Finding]) -> list[Contact]:
    return last_words(findings)[1]
