"""Plays a simulated sea through the locator, with the AIS and GPS that go with it, and scores what it says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from skerry.edge.reports import Contact, Emitter
from skerry.edge.tracking.geodesy import KNOT_MPS, to_global
from skerry.edge.tracking.locator import Finding, last_contacts, last_emitters
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge.nmea.ais import AisPosition
from skerry.firmware_bridge.nmea.reader import Heading, Navigation
from skerry.firmware_bridge.nmea.sentences import OwnPosition
from skerry.kernels.arrays import Array
from skerry.kernels.tracking.scatterers import pair_off
from skerry.training.radar.location_scores import FEWEST_ECHOES, holds, mean
from skerry.training.radar.sea import RadarSea, SeaPulses

ORIGIN = 60.4, -1.1
REPORT_S = 10
FALSE_BEYOND_M = 300  # Or beyond its own ellipse, if that is larger.
UNDER_WAY_MPS = 1.6


def navigation(sea: RadarSea, start_s: float, end_s: float) -> Iterator[tuple[float, Navigation]]:
    """What GPS, a compass and AIS say, in time order."""
    receiver, ships = sea.receiver, [body for body in sea.bodies if body.mmsi]
    for time_s in np.arange(start_s, end_s, REPORT_S / 2).tolist():
        places = np.array([receiver.at(time_s), *(ship.at(time_s) for ship in ships)])
        (own, *others) = np.transpose(to_global(ORIGIN, places)).tolist()
        yield time_s, OwnPosition(own[0], own[1], *_way(receiver.velocity))
        if receiver.heading_deg or receiver.turn_deg_s:
            yield time_s, Heading(float(receiver.heading(time_s)) % 360)
        for ship, place in zip(ships, others, strict=True) if time_s % REPORT_S < REPORT_S / 2 else ():
            yield time_s, AisPosition(ship.mmsi or 0, place[0], place[1], *_way(ship.velocity))


def surroundings_of(sea: RadarSea, start_s: float, end_s: float) -> Surroundings:
    around = Surroundings()
    for time_s, message in navigation(sea, start_s, end_s):
        around.tell(message, time_s)
    return around


def _way(velocity: complex) -> tuple[float, float]:
    return float(np.angle(velocity, deg=True)) % 360, abs(velocity) / KNOT_MPS


@dataclass
class SeaScores:
    scenes: int = 0
    range_errors: list[float] = field(default_factory=list)  # Shares, for radars with 4 scatterers; 1 if none is given.
    in_range_error: list[bool] = field(default_factory=list)
    own_mmsi: list[bool] = field(default_factory=list)  # For the same radars, if they are on AIS ships.
    wrong_mmsi: list[bool] = field(default_factory=list)  # For every radar.
    own_ship: list[bool] = field(default_factory=list)
    flagged: list[bool] = field(default_factory=list)  # For each dark ship under way that was heard enough.
    false: list[bool] = field(default_factory=list)  # For each placed contact.
    in_ellipse: list[bool] = field(default_factory=list)
    errors_m: list[float] = field(default_factory=list)
    found: list[bool] = field(default_factory=list)  # For each ship that was heard enough.
    false_dark: list[Contact | Emitter] = field(default_factory=list)  # Each that was ever called dark, and is not.

    def add(self, sea: RadarSea, heard: SeaPulses, labels: Array, findings: Sequence[Finding]) -> None:
        """`labels` has the emitter number that the locator was given for each pulse."""
        self.scenes += 1
        echoes = np.zeros((len(sea.radars), len(sea.bodies) + 1), int)  # The last column is the direct path.
        np.add.at(echoes, (heard.pulses["emitter"], heard.scatterer), 1)
        flagged = self._add_contacts(sea, last_contacts(findings), echoes.sum(axis=0)[:-1] >= FEWEST_ECHOES)
        radar_of = {
            int(label): int(np.bincount(heard.pulses["emitter"][labels == label]).argmax())
            for label in np.unique(labels)
        }
        emitters = last_emitters(findings)
        wanted = set(np.flatnonzero(echoes.sum(axis=0)[:-1] >= FEWEST_ECHOES).tolist())
        for number, radar in enumerate(sea.radars):
            own = [emitter for emitter in emitters if radar_of[emitter.emitter] == number]
            best = max(own, key=lambda emitter: np.count_nonzero(labels == emitter.emitter), default=Emitter(0, 0, 0))
            mmsi = None if radar.body is None else sea.bodies[radar.body].mmsi
            self.wrong_mmsi.append(any(emitter.mmsi not in (None, mmsi) for emitter in own))
            if np.count_nonzero(echoes[number, :-1] >= FEWEST_ECHOES) < 4:
                continue
            if radar.body is None:
                self.own_ship.append(bool(best.own))
                continue
            true_m = float(abs(sea.radar_at(number, best.time_s) - sea.receiver.at(best.time_s)))
            self.range_errors.append(abs((best.range_m or 0) / true_m - 1))
            self.in_range_error += [abs(best.range_m - true_m) <= (best.range_error_m or 0)] if best.range_m else []
            self.own_mmsi += [best.mmsi == mmsi] if mmsi else []
            wanted.add(radar.body)
            flagged |= {radar.body} if best.dark else set()
        dark_ships = [i for i, body in enumerate(sea.bodies) if body.kind == "ship" and not body.mmsi]
        self.flagged += [
            i in flagged for i in dark_ships if i in wanted and abs(sea.bodies[i].velocity) > UNDER_WAY_MPS
        ]

        alarms: dict[tuple[type, int], Contact | Emitter] = {}
        for found in findings:
            if isinstance(found, Emitter) and found.dark and sea.radars[radar_of[found.emitter]].body not in dark_ships:
                alarms[Emitter, found.emitter] = found
            elif isinstance(found, Contact) and found.dark and not _is_near(sea, found, dark_ships):
                alarms[Contact, found.contact] = found
        self.false_dark += alarms.values()

    def _add_contacts(self, sea: RadarSea, contacts: list[Contact], heard: Array) -> set[int]:
        """Return the bodies that were called dark."""
        placed = [contact for contact in contacts if contact.east_m is not None]
        offsets = np.array([offsets_m(sea, contact) for contact in placed]).reshape(len(placed), len(sea.bodies))
        reaches = np.abs(offsets) / np.array([_reach_m(contact) for contact in placed])[:, None]
        bodies = pair_off(reaches, 1).tolist()
        for contact, offset, body, reach in zip(placed, offsets, bodies, reaches, strict=True):
            # A coast is one thing, however many contacts lie on it.
            self.false.append(body < 0 and not (reach.min() < 1 and sea.bodies[reach.argmin()].kind == "coast"))
            if body >= 0 and sea.bodies[body].kind != "coast":
                self.in_ellipse.append(holds(contact, offset[body]))
                self.errors_m.append(abs(offset[body]))
        self.found += [i in bodies for i, body in enumerate(sea.bodies) if heard[i] and body.kind == "ship"]
        return {body for contact, body in zip(placed, bodies, strict=True) if contact.dark}

    def __str__(self) -> str:
        errors = self.range_errors or [np.nan]
        return (
            f"range within 5% {mean([error < 0.05 for error in errors]):.1%} of {len(errors)}, "
            f"median {np.median(errors):.2%}, within its error {mean(self.in_range_error):.0%}; "
            f"own MMSI {mean(self.own_mmsi):.1%}, another's {sum(self.wrong_mmsi)} of {len(self.wrong_mmsi)}; "
            f"ships found {mean(self.found):.1%}, median {np.median(self.errors_m or [np.nan]):.0f} m, "
            f"in ellipse {mean(self.in_ellipse):.1%}, false {mean(self.false):.1%} of {len(self.false)}; "
            f"dark flagged {sum(self.flagged)} of {len(self.flagged)}, "
            f"{len(self.false_dark)} false in {self.scenes} scenes"
            + (f"; own radar {sum(self.own_ship)} of {len(self.own_ship)}" if self.own_ship else "")
        )


def offsets_m(sea: RadarSea, contact: Contact) -> Array:
    at = complex(contact.north_m or 0, contact.east_m or 0) + sea.receiver.at(contact.time_s)
    return np.array([body.position + body.velocity * contact.time_s - at for body in sea.bodies])


def _is_near(sea: RadarSea, contact: Contact, bodies: list[int]) -> bool:
    return bool((np.abs(offsets_m(sea, contact)[bodies]) < _reach_m(contact)).any())


def _reach_m(contact: Contact) -> float:
    return max(FALSE_BEYOND_M, 1.5 * (contact.major_m or 0))
