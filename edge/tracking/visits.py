"""Joins what AIS, radars, echoes and sound report into visits: one for each stay of one vessel. No I/O, and no clock.

1. A ship in AIS is a visit at once. A radar or a contact is a `Lead`, which joins the visit of its MMSI, or one whose
   track it fits, or opens its own when it has shown itself to be a vessel.
2. A passage joins the visit of its MMSI, or one whose track or last sound explains it, or opens its own.
3. Two visits that prove to be one are joined, and the number that was dark, or else the older, lives on.
4. A visit that nothing has seen for `GONE_S` has gone, but is kept for `KEEP_S`: what comes back where it was heading
   for, or after an outage, takes it up again.
5. Once dark, a visit stays so unless AIS claims it.
"""

import cmath
import math
from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from skerry.edge.reports import AcousticPassage, Contact, Emitter, Ready, Report, Vessel, Visit
from skerry.edge.sonar.model import UNKNOWN
from skerry.edge.tracking import sightings
from skerry.edge.tracking.approaches import SPARSEST_S, UNDER_WAY_MPS
from skerry.edge.tracking.memory import ALIKE, KnownRadar
from skerry.edge.tracking.names import Names
from skerry.edge.tracking.sightings import NAMED_S, RENAMED_S, Lead, Sighting
from skerry.edge.tracking.sound_joining import heard_before, maker_of, may_be_any_of
from skerry.edge.tracking.sound_matching import HeardPassage, Match
from skerry.edge.tracking.stay import MAX_PASSAGES, Stay
from skerry.edge.tracking.traffic import AIS_STALE_S
from skerry.edge.tracking.trail import APART_SIGMAS, SAME_SIGMAS, Point
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.firmware_bridge.utc import utc_seconds
from skerry.kernels.angles import turn_deg
from skerry.kernels.guard import Guard
from skerry.kernels.tracking.scatterers import LOST_S

GONE_S, KEEP_S = 600, 6 * 3600
ABSENT_S = 1200  # A vessel that is back sooner has not left, wherever it has been.
RECKONED_S = 3600  # A vessel without AIS is looked for along its course for this long.
REPEAT_S, SWEEP_S = 60, 15
MAX_STAYS, MAX_LEADS = 2048, 2048
ASTRAY_S = 25  # A lead that is elsewhere than the rest of its visit for this long is another vessel.
ON_BEARING_DEG = 8  # With a bias that has not been learnt.
# By ITU-R M.585: coast stations, aircraft, distress beacons and aids, whichever message they send.
NO_SHIPS = range(2 * 10**6, 8 * 10**6), *(range(n * 10**6, m * 10**6) for n, m in [(111, 112), (970, 975), (990, 1000)])


class VisitMemory(Struct):
    """What outlasts a restart."""

    last_number: int = 0
    recent: list[Visit] = []
    names: Names = field(default_factory=Names)


class VisitLog:
    """Takes dated reports, roughly in the order in which they were made.

    Its clock is UTC less `lead_s`, so that a caller whose UTC may be set can keep it steady.
    """

    def __init__(self, memory: VisitMemory | None = None, lead_s: float = 0) -> None:
        memory = memory or VisitMemory()
        self.lead_s, self.last_number = lead_s, memory.last_number
        self._guard, self._names = Guard(self), memory.names
        self._stays: dict[int, Stay] = {}
        self._by_mmsi: dict[int, Stay] = {}
        self._resumed = {update.visit: update for update in memory.recent}  # Until they are seen again.
        self._resume()
        self._leads: dict[tuple[str, int], Lead] = {}
        self._touched: dict[int, Stay] = {}
        self._updates: list[Visit] = []
        self._now_s = self._swept_s = self._afloat_s = -math.inf  # The last is when the receiver was seen to move.
        self._ais = _AisOutages()
        self._parsed: tuple[str | None, float] = None, math.nan

    def process(self, reports: Iterable[Report]) -> list[Visit]:
        """The visits that these have changed. Reports with no UTC, and of other kinds, are passed over."""
        with self._guard:
            for report in reports:
                self._take(report)
            return self._said()

    def wait(self, utc_s: float) -> list[Visit]:
        """It is now this late. Visits must end although nothing is reported."""
        with self._guard:
            self._advance(utc_s - self.lead_s)
            return self._said()

    def set_clock(self, lead_s: float) -> None:
        """UTC has been set, as when GPS first comes. What was seen since the start is dated anew, and no visit ends."""
        with self._guard:
            self.lead_s, self._parsed = lead_s, (None, math.nan)
            self._resume()

    def settle(self) -> list[Visit]:
        """A recording of pulses has ended. It may be too short for a lead to prove itself, so it counts as it is."""
        with self._guard:
            for lead in list(self._leads.values()):
                if self._now_s - lead.last.time_s < sightings.LONGEST_STEP_S:
                    lead.settle()
                    self._take_sighting(lead.last)
            return self._said()

    def finish(self) -> list[Visit]:
        """The last update on each that is still here."""
        with self._guard:
            self._join_sounds()
            self._touched.clear()
            return self._said() + [self._as_visit(stay, with_track=True) for stay in self._present()]

    def memory(self) -> VisitMemory:
        with self._guard:
            recent = (stay for stay in self._stays.values() if stay.is_here or self._now_s - stay.last_s < RECKONED_S)
            return VisitMemory(
                self.last_number, [self._as_visit(stay, with_track=True) for stay in recent], self._names
            )

    def teach(self, heard: HeardPassage) -> Match | None:
        """The dark ship that was followed past the hydrophone at this time of the log's clock, if it passed alone."""
        with self._guard:
            stay, closest_m = maker_of(heard, self._stays.values()) or (None, None)
            if not (stay and stay.dark and closest_m is not None and heard.has_machinery) or stay.known_as:
                return None  # A ship that has a name already must not be taught under a second.
            return Match("dark", stay.mmsi, closest_m, stay.name if stay.mmsi else stay.alias, stay.ship_type)

    def _resume(self) -> None:
        """A box's date may be wrong at its start, while that of the visits from before was right."""
        for update in self._resumed.values():
            was = self._stays.get(update.visit)
            stay = self._stays[update.visit] = Stay.of(update, self._time_of)
            stay.is_here = stay.is_here and (was is None or was.is_here)
            if stay.mmsi and self._by_mmsi.get(stay.mmsi, stay).number <= stay.number:
                self._by_mmsi[stay.mmsi] = stay

    def _take(self, report: Report) -> None:
        if isinstance(report, Contact) and (report.status == "lost" or report.east_m is None):
            self._leads.pop(("echo", report.contact), None)
        elif isinstance(report, Contact) and not (report.mmsi or report.dark or report.speed_kn):
            pass  # Hundreds of these are the coast.
        elif isinstance(report, Ready):  # Radars and contacts are numbered afresh.
            self._leads.clear()
        elif isinstance(report, LinkHealth):
            self._ais.has_failed |= report.kind == "nmea" and (report.silent or not report.connected)
        elif isinstance(report, Contact | Emitter | Vessel | AcousticPassage) and report.utc:
            if report.utc != self._parsed[0]:
                self._parsed = report.utc, self._time_of(report.utc)
            if not math.isnan(time_s := self._parsed[1]):
                self._take_dated(report, time_s)

    def _take_dated(self, report: Contact | Emitter | Vessel | AcousticPassage, time_s: float) -> None:
        self._advance(time_s + (made_after_s(report) if isinstance(report, AcousticPassage) else 0))
        match report:
            case Vessel():
                self._take_ais(report, time_s)
            case AcousticPassage():
                self._take_passage(report, HeardPassage.of(report, lambda sensor_s: time_s + sensor_s - report.start_s))
            case Contact():
                self._take_sighting(sightings.echo_sighting(report, time_s))
            case Emitter(own=True):
                self._afloat_s = time_s
            case Emitter() if report.mmsi or not report.site:  # A site that the user gave is no vessel.
                if report.time_s - (report.heard_s or report.time_s) < sightings.LONGEST_STEP_S:
                    self._take_sighting(sightings.radar_sighting(report, time_s))

    def _take_ais(self, ship: Vessel, time_s: float) -> None:
        if ship.age_s < -REPEAT_S:
            return  # The locator knows of it from a log, before it has come.
        reported_s, point = time_s - ship.age_s, sightings.ais_point(ship, time_s)
        self._ais.hear(reported_s, lies_still=(ship.speed_kn or 0) < 1)
        if ship.station or any(ship.mmsi in numbers for numbers in NO_SHIPS):
            return
        stay = self._by_mmsi.get(ship.mmsi)
        if not (stay and self._has_stayed(stay, reported_s, point)):
            stay = self._by_mmsi[ship.mmsi] = self._open(reported_s)
            stay.mmsi = ship.mmsi
        if ship.name and ship.name != stay.name:
            self._names.note(ship.mmsi, ship.name)
        stay.name, stay.ship_type = ship.name or stay.name, ship.ship_type or stay.ship_type
        if reported_s > stay.ais_s + 1:
            if point:
                self._note_own_way(stay, point)
                stay.trail.add(point)
                stay.ais_range_m = abs(point.at)
            stay.ais_s, stay.ais_outage_s, stay.dark = reported_s, self._ais.total_s, 0
            stay.saw("ais", reported_s, reported_s)
            self._touched[stay.number] = stay

    def _has_stayed(self, stay: Stay, time_s: float, point: Point | None) -> bool:
        if time_s - stay.last_s - (self._ais.total_s - stay.ais_outage_s) < ABSENT_S:
            return True
        return point is not None and stay.trail.misfit(point) < SAME_SIGMAS

    def _note_own_way(self, stay: Stay, point: Point) -> None:
        """From a receiver that moves, the bearing of a shore radar turns too."""
        if stay.trail.points and 0 < (seconds := point.time_s - (last := stay.trail.points[-1]).time_s) < GONE_S:
            way = last.way_to(point)
            if abs(way - (point.at - last.at)) > UNDER_WAY_MPS * seconds + 0.05 * abs(way) + sightings.AIS_SIGMA_M:
                self._afloat_s = point.time_s

    def _take_sighting(self, seen: Sighting) -> None:
        lead = self._leads.get((seen.sense, seen.number))
        if not lead or abs(seen.time_s - lead.last.time_s) > 2 * LOST_S:
            if len(self._leads) >= MAX_LEADS:
                return
            lead = self._leads[seen.sense, seen.number] = Lead(seen)
        step_s = lead.follow(seen)
        stay = self._stays.get(lead.visit or 0)
        stay = self._by_its_mmsi(lead, stay) if seen.mmsi else self._by_its_place(lead, stay, step_s)
        if (stay and stay.number) != lead.visit:
            if stay and lead.visit is None and not seen.mmsi:
                stay.saw(seen.sense, lead.first_s, seen.time_s)
                stay.trail.join(lead.trail)
            lead.belong_to(stay.number if stay else None)
        if not stay or (lead.astray_s and stay.is_on_ais(seen.time_s)):
            return
        if not lead.astray_s:
            stay.sighted(seen)
        if lead.is_dark:
            self._go_dark(stay, seen.time_s)
        is_settled = lead.named_s >= RENAMED_S if seen.mmsi else stay.dark
        if seen.fingerprint and is_settled and not lead.is_recognised:
            lead.is_recognised = True
            self._names.by_radar(stay, seen.fingerprint, seen.likely, self._present())
        self._touched[stay.number] = stay

    def _by_its_mmsi(self, lead: Lead, stay: Stay | None) -> Stay | None:
        ship = self._by_mmsi.get(lead.last.mmsi or 0)
        if not (ship and ship.is_on_ais(lead.last.time_s - REPEAT_S)) or lead.named_s < NAMED_S:
            return stay if stay and stay.mmsi in (None, lead.last.mmsi) else None
        lead.astray_s = 0
        if not stay or stay.mmsi:
            return ship
        if stay.trail.is_apart_from(ship.trail):  # Two vessels that cross, unless the lead has hopped for good.
            return ship if lead.named_s >= ABSENT_S / 4 else stay
        return self._join(stay, ship) if lead.named_s >= RENAMED_S else stay

    def _by_its_place(self, lead: Lead, stay: Stay | None, step_s: float) -> Stay | None:
        seen = lead.last
        if stay:
            is_astray = seen.dark and stay.is_on_ais(seen.time_s - REPEAT_S) and self._is_elsewhere(seen, stay, 1)
            is_astray = is_astray or (self._is_held_by_another(lead, stay) and self._is_elsewhere(seen, stay))
            lead.astray_s = lead.astray_s + step_s if is_astray else 0
            return stay if lead.astray_s < ASTRAY_S else None
        if found := self._fitting(lead):
            return None if found.is_on_ais(seen.time_s) else found  # Only the locator may give it an MMSI.
        # A radar with no range may be on any vessel of its bearing.
        if lead.swept_deg and (
            seen.time_s - self._afloat_s < ABSENT_S or any(_is_on_bearing(seen, stay) for stay in self._present())
        ):
            lead.swept_deg = 0
        # While AIS is heard, the locator would have called a placed vessel dark, if it were sure that it is one.
        if not (lead.is_dark or (lead.has_run and not self._ais.is_heard(seen.time_s)) or lead.has_swept):
            return None
        tracked = Stay(0, lead.first_s, seen.time_s, trail=lead.trail)
        return next((stay for stay in self._only_heard() if self._made(tracked, stay)), None) or self._open(seen.time_s)

    def _is_elsewhere(self, seen: Sighting, stay: Stay, sigmas: float = APART_SIGMAS) -> bool:
        expected = stay.trail.at(seen.time_s)
        return bool(expected and seen.point and expected.sigmas_from(seen.point) > sigmas)

    def _is_held_by_another(self, lead: Lead, stay: Stay) -> bool:
        """A lead that is all there is to a visit takes the visit with it, wherever it goes."""
        now_s = lead.last.time_s
        return stay.is_on_ais(now_s + AIS_STALE_S / 2) or any(
            other.visit == stay.number and other is not lead and other.last.point and not other.astray_s
            for other in self._leads.values()
            if now_s - other.last.time_s < sightings.LONGEST_STEP_S
        )

    def _fitting(self, lead: Lead) -> Stay | None:
        """The visit that a new lead fits best: by its place, or failing that by its radar or its bearing."""
        seen, best, least = lead.last, None, float(SAME_SIGMAS)
        for stay in self._stays.values():
            unseen_s = seen.time_s - stay.last_s
            if unseen_s > (ABSENT_S if stay.mmsi else RECKONED_S) or (seen.dark and stay.is_on_ais(seen.time_s)):
                continue
            sigmas = stay.trail.misfit(seen.point) if seen.point and seen.is_vessel else math.inf
            if (
                _has_same_radar(seen, stay)
                and unseen_s < ABSENT_S
                and not self._is_elsewhere(seen, stay, 2 * APART_SIGMAS)
            ):
                sigmas = min(sigmas, SAME_SIGMAS / 2)
            elif unseen_s < GONE_S and not stay.trail.points and (seen.is_vessel or lead.first_s > stay.last_s):
                sigmas = SAME_SIGMAS / 2 if _is_on_bearing(seen, stay) else math.inf
            if sigmas < least:
                best, least = stay, sigmas
        return best

    def _take_passage(self, passage: AcousticPassage, heard: HeardPassage) -> None:
        stays = [stay for stay in self._stays.values() if heard.start_s - stay.last_s < RECKONED_S]
        if passage.mmsi:
            own = (
                s
                for s in stays
                if s.mmsi == passage.mmsi and s.first_s - ABSENT_S < heard.closest_s < s.last_s + ABSENT_S
            )
            if not (stay := next(own, None)):
                stay = self._by_mmsi[passage.mmsi] = self._open(heard.start_s)
                stay.mmsi, stay.name, stay.dark = passage.mmsi, self._names.ships.get(passage.mmsi), 0
            stay.seen_by.add("ais")
        else:
            stays = [stay for stay in stays if not (passage.dark and stay.is_on_ais(heard.closest_s))]
            # A sound with no peak says little of when a ship passed, so its lines count for more.
            maker, before = maker_of(heard, stays), heard_before(heard, passage.tonals_hz, reversed(stays))
            stay = maker.stay if maker and (heard.half_width_s or not before) else before
            is_vessel = heard.has_machinery or heard.half_width_s or passage.label != UNKNOWN
            if not stay and (passage.dark or (is_vessel and not may_be_any_of(heard, stays))):
                stay = self._open(heard.start_s)
        if not stay:
            return
        stay.saw("sound", heard.start_s, heard.end_s)
        stay.passages_s = [*stay.passages_s, heard.start_s][-MAX_PASSAGES:]
        if stay.heard and stay.heard.half_width_s and not heard.half_width_s:  # Its closest is known already.
            heard = stay.heard._replace(end_s=heard.end_s)
        stay.heard, stay.tonals_hz, stay.heard_m = heard, passage.tonals_hz, passage.closest_m or stay.heard_m
        if passage.dark:
            self._go_dark(stay, heard.closest_s)
        if passage.mmsi or not (stay.mmsi or heard.two_ships):
            self._names.by_sound(stay, passage.label)
        self._touched[stay.number] = stay

    def _go_dark(self, stay: Stay, time_s: float) -> None:
        stay.go_dark(time_s)
        if stay.dark and not stay.mmsi:
            stay.alias = stay.alias or self._names.alias(stay.number)

    def _only_heard(self) -> list[Stay]:
        lately = (stay for stay in self._stays.values() if self._now_s - stay.last_s < SPARSEST_S)
        return [stay for stay in lately if stay.seen_by == {"sound"}]

    def _made(self, tracked: Stay, only_heard: Stay) -> bool:
        """Whether a track that began too late to explain a passage does so when it is reckoned back."""
        heard, points = only_heard.heard, tracked.trail.points
        if not (heard and points) or tracked.heard or (tracked.mmsi and only_heard.dark):
            return False
        return points[-1].time_s > heard.closest_s and maker_of(heard, [tracked]) is not None

    def _join_sounds(self) -> None:
        for stay in self._only_heard():
            late = (each for each in self._present() if each.first_s > stay.first_s)
            if tracked := next((each for each in late if self._made(each, stay)), None):
                self._join(tracked, stay)

    def _open(self, time_s: float) -> Stay:
        if len(self._stays) >= MAX_STAYS:
            oldest = min(self._stays.values(), key=lambda stay: stay.last_s)
            self._end(oldest)
            self._forget(oldest)
        self.last_number += 1
        stay = self._stays[self.last_number] = Stay(self.last_number, time_s, time_s)
        return stay

    def _join(self, one: Stay, other: Stay) -> Stay:
        kept, spare = sorted([one, other], key=lambda stay: (not stay.dark, stay.number))
        if spare.told:
            self._updates.append(replace(self._as_visit(spare, with_track=False), status="joined", into=kept.number))
        self._forget(spare)
        kept.absorb(spare)
        if kept.mmsi:
            self._by_mmsi[kept.mmsi] = kept
        for lead in self._leads.values():
            lead.visit = kept.number if lead.visit == spare.number else lead.visit
        self._touched[kept.number] = kept
        return kept

    def _end(self, stay: Stay) -> None:
        if stay.is_here or stay.number in self._touched:
            self._touched.pop(stay.number, None)
            stay.is_here, stay.told = False, stay.state
            stay.trail.thin()
            self._updates.append(self._as_visit(stay, with_track=True))

    def _forget(self, stay: Stay) -> None:
        del self._stays[stay.number]
        self._resumed.pop(stay.number, None)
        self._touched.pop(stay.number, None)
        if stay.mmsi and self._by_mmsi.get(stay.mmsi) is stay:
            del self._by_mmsi[stay.mmsi]

    def _advance(self, time_s: float) -> None:
        if time_s < self._now_s - KEEP_S:  # The clock has been set back, and no time from before can be compared.
            for stay in list(self._stays.values()):
                self._end(stay)
                self._forget(stay)
            self._now_s = self._swept_s = self._afloat_s = -math.inf
            self._ais = _AisOutages()
        now_s = self._now_s = max(self._now_s, time_s)
        if now_s - self._swept_s < SWEEP_S:
            return
        self._swept_s = now_s
        self._leads = {key: lead for key, lead in self._leads.items() if abs(now_s - lead.last.time_s) <= 2 * LOST_S}
        self._join_sounds()
        for stay in [stay for stay in self._stays.values() if not -KEEP_S < now_s - stay.last_s <= GONE_S]:
            self._end(stay)
            if abs(now_s - stay.last_s) > KEEP_S:
                self._forget(stay)

    def _said(self) -> list[Visit]:
        for stay in list(self._touched.values()):
            self._resumed.pop(stay.number, None)
            if self._now_s - stay.last_s > GONE_S:
                self._end(stay)
            elif (state := stay.state) != stay.told or not stay.is_here or stay.last_s - stay.told_s >= REPEAT_S - 5:
                stay.is_here, stay.told, stay.told_s = True, state, stay.last_s
                self._updates.append(self._as_visit(stay, with_track=False))
        self._touched.clear()
        updates, self._updates = self._updates, []
        return updates

    def _present(self) -> list[Stay]:
        return [stay for stay in self._stays.values() if self._now_s - stay.last_s <= GONE_S or stay.is_here]

    def _as_visit(self, stay: Stay, with_track: bool) -> Visit:
        return stay.as_visit(max(self._now_s, stay.last_s), self.lead_s, with_track)

    def _time_of(self, utc: str | None) -> float:
        utc_s = utc_seconds(utc)
        return math.nan if utc_s is None else utc_s - self.lead_s


class _AisOutages:
    """Silence is an outage if the input is known to have failed, or if it took with it something that lay still."""

    def __init__(self) -> None:
        self.total_s, self.has_failed = 0.0, False
        self._heard_s = self._still_heard_s = -math.inf

    def hear(self, time_s: float, lies_still: bool) -> None:
        silent_s = time_s - self._heard_s
        if AIS_STALE_S < silent_s < KEEP_S and (self.has_failed or self._heard_s - self._still_heard_s < AIS_STALE_S):
            self.total_s += silent_s
        self._heard_s, self.has_failed = max(self._heard_s, time_s), self.has_failed and silent_s < 1
        self._still_heard_s = time_s if lies_still else self._still_heard_s

    def is_heard(self, time_s: float) -> bool:
        return time_s - self._heard_s < AIS_STALE_S


def _has_same_radar(seen: Sighting, stay: Stay) -> bool:
    if not (seen.fingerprint and stay.fingerprint):
        return False
    (rf_mhz, _, pw_us, pri_us, pattern), scan_s = stay.fingerprint
    return KnownRadar(0, rf_mhz, pw_us, pri_us, pattern, scan_s).distance(*seen.fingerprint) < ALIKE


def _is_on_bearing(seen: Sighting, stay: Stay) -> bool:
    expected = stay.trail.at(seen.time_s)
    bearing_deg = math.degrees(cmath.phase(expected.at)) if expected else stay.bearing_deg
    return bearing_deg is not None and abs(turn_deg(seen.bearing_deg - bearing_deg)) < ON_BEARING_DEG


def made_after_s(passage: AcousticPassage) -> float:
    """A passage is dated by its start, and is made only after its end."""
    return max(passage.end_s, passage.reported_s or 0) - passage.start_s


def last_visits(updates: Iterable[Visit]) -> list[Visit]:
    """The last update on each visit that was not joined to another, in the order in which they came."""
    last = {update.visit: update for update in updates}
    apart = (visit for visit in last.values() if visit.status != "joined")
    return sorted(apart, key=lambda visit: (visit.first_utc, visit.visit))
