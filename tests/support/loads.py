"""What a box in a busy harbour stores, with no sensors to simulate."""

import random

import msgspec

from skerry.edge import reports as r
from skerry.firmware_bridge.utc import dated, utc_text

BUNDLE = "3c3ab9c8f74dbbc7"
RADARS, CONTACTS, VESSELS = 4, 30, 20
PASSAGE_S = 600


def usual_load(seconds, stay_s=3600, start_s=0):
    """Rows for `Store.add`. Each contact, radar and vessel stays for `stay_s`, and another then takes its place.

    Each contact has a visit, which is in AIS or else goes dark, and ends with a track of 2 to 32 points.
    Every figure is noisy to its last digit, so the rows compress no better than real ones.
    """
    noise = random.Random(start_s).uniform
    for now in range(start_s, start_s + seconds):
        found = [r.Ship(now, "unknown", round(noise(0, 1), 6), BUNDLE)]
        for place in range(RADARS):
            emitter, direct = _number(place, RADARS, now, stay_s), int(noise(500, 900))
            span = round(now + noise(0, 0.01), 6), round(now + noise(0.99, 1), 6)
            found.append(r.PulseSummary(emitter, *span, 5000, direct, 5000 - direct, round(noise(0, 360), 2), BUNDLE))
            if now % 5 == 0:
                found.append(r.Emitter(emitter, span[1], round(noise(0, 360), 2), round(noise(0, 9000), 1)))
        for place in range(CONTACTS if now % 5 == 0 else 0):
            number = _number(place, CONTACTS, now, stay_s)
            status = "held" if number == _number(place, CONTACTS, now + 5, stay_s) else "lost"
            metres = [round(noise(0, most), 1) for most in (360, 60, 9000, 9000, 200, 50, 180, 360, 20)]
            degrees = round(noise(60, 60.1), 6), round(noise(-1.1, -1), 6)
            dark = True if number == _number(place, CONTACTS, now - stay_s // 10, stay_s) else None
            found.append(r.Contact(number, status, now, 0, int(noise(0, 999)), *metres, *degrees, dark=dark))
            age_s = (now + place * stay_s // CONTACTS) % stay_s
            if age_s % 60 < 5 or status == "lost":
                found.append(_visit(number, 1.8e9 + now, age_s, status == "lost", bool(dark), noise))
        for place in range(VESSELS if now % 60 == 0 else 0):
            mmsi, where = 257_000_000 + _number(place, VESSELS, now, stay_s), (noise(60, 60.1), noise(-1.1, -1))
            metres = round(noise(0, 9000), 1), round(noise(0, 9000), 1)
            found.append(r.Vessel(mmsi, *(round(degrees, 6) for degrees in where), *metres, f"SHIP {mmsi}"))
        if now % PASSAGE_S == 0:
            tonals_hz = tuple(round(noise(20, 900), 1) for _ in range(5))
            found.append(r.AcousticPassage(now - 300, now, "ferry", round(noise(0, 1), 6), tonals_hz, 3.1, 9.3, BUNDLE))
        if now % 3600 == 0:
            found.append(r.Fault(now, "clipped" if now % 7200 else None))
        unix_s = round(1.8e9 + now + noise(0, 0.1), 3)
        found = [
            dated(report, lambda sensor_s, lead_s=unix_s - now - 1: sensor_s + lead_s, unix_s, "gps")
            for report in found
        ]
        yield from ((unix_s, BUNDLE, msgspec.json.encode(report).decode()) for report in found)


def _visit(number, utc_s, age_s, has_gone, is_known, noise):
    def place():
        return round(noise(60, 60.1), 6), round(noise(-1.1, -1), 6)

    first_s, mmsi = utc_s - age_s + number * 0.618 % 1, 257_000_000 + number
    told = {"closest_m": 9000, "bearing_deg": 360, "range_m": 9000, "error_m": 200, "course_deg": 360, "speed_kn": 20}
    told = {name: round(noise(0, most), 1) for name, most in told.items()}
    told["latitude"], told["longitude"] = place()
    told["closest_utc"] = utc_text(first_s + noise(0, age_s))
    if number % CONTACTS < VESSELS:
        seen_by, told = ("ais", "echo"), told | {"mmsi": mmsi, "dark": 0}
        told |= {"name": f"SHIP {mmsi}", "ship_type": "cargo"} if is_known else {}
    else:
        seen_by, told = ("echo",), told | ({"dark": 1, "alias": f"dark-3fa2-{number}"} if is_known else {})
    times_s = sorted(int(noise(0, age_s)) for _ in range(int(noise(2, 33)) * has_gone))
    track = tuple(r.Waypoint(after_s, int(noise(0, 9000)), int(noise(0, 9000)), *place()) for after_s in times_s)
    span = utc_text(first_s), utc_text(utc_s + noise(0, 1))
    return r.Visit(number, "gone" if has_gone else "here", *span, seen_by, track=track, **told)


def _number(place, places, now, stay_s):
    return place + places * ((now + place * stay_s // places) // stay_s)


class _Line(msgspec.Struct):
    type: str
    visit: int | None = None
    contact: int | None = None
    emitter: int | None = None
    mmsi: int | None = None
    dark: bool | int | None = None


def news_ids(results):
    """The places, from 1, of each passage and fault, of each thing's first and last word, and of its going dark."""
    first, last, decode = {}, {}, msgspec.json.Decoder(_Line).decode
    for key, (*_, text) in enumerate(results, 1):
        line = decode(text)
        if line.type not in ("ship", "pulses"):
            numbers = line.visit, line.contact, line.emitter, line.mmsi
            thing = line.type, key if line.type in ("passage", "fault") else numbers
            first.setdefault((thing, line.dark), key)
            last[thing] = key
    return {*first.values(), *last.values()}
