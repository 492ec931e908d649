"""Random bits of every type, against pyais."""

import random

import pyais
import pytest

from skerry.firmware_bridge.nmea.ais import SHIP_TYPES, STATUSES, AisHeard, AisStatic
from skerry.firmware_bridge.nmea.ais_messages import AisMessage

ALPHABET = "".join(map(chr, [*range(48, 88), *range(96, 120)]))
LETTERS = {5: 71, 19: 52, 21: 46, 27: 16}
PLACED = (1, 2, 3, 4, 9, 18, 19, 21, 27)


def known(value, unknown_from):
    return value if value is not None and value < unknown_from else None


@pytest.mark.parametrize("kind", [*PLACED, 5, 24, 8, 10])
def test_fields_agree_with_pyais(kind):
    rng, placed = random.Random(kind), 0
    for _ in range(200):
        letters = [ALPHABET[kind], *rng.choices(ALPHABET + "0w" * 20, k=LETTERS.get(kind, 28) - 1)]
        if kind == 24:  # Part A or B, and at times from a ship's tender.
            letters[1], letters[2], letters[6] = rng.choice("3>"), rng.choice("W`"), rng.choice("04")
        payload = "".join(letters)
        theirs, ours = pyais.decode(f"!AIVDM,1,1,,A,{payload},0*00").asdict(), AisMessage(payload, 0)
        *static, position = ours.news()
        assert ours.heading_deg() == known(theirs.get("heading"), 360)
        if kind in (5, 19, 21, 24):
            bow, stern, port, starboard = (theirs.get(f"to_{s}", 0) for s in ("bow", "stern", "port", "starboard"))
            name, sizes = theirs.get("shipname") or theirs.get("name"), (bow + stern or None, port + starboard or None)
            name = (name or "").partition("@")[0].strip()  # pyais keeps what follows a name's end.
            assert static[0]._replace(ship_type=None) == AisStatic(theirs["mmsi"], name or None, None, *sizes)
            # pyais takes reserved codes for their neighbours, and so only its named ones are compared.
            if static[0].ship_type or theirs.get("ship_type", 0) in (30, 37, 52, 60, 70, 80):
                assert static[0].ship_type == SHIP_TYPES.get(theirs["ship_type"])
        if kind not in PLACED or theirs.get("virtual_aid") or abs(theirs["lat"]) > 90 or abs(theirs["lon"]) > 180:
            assert position == AisHeard()
            continue
        placed += 1
        assert position[:3] == pytest.approx((theirs["mmsi"], theirs["lat"], theirs["lon"]), abs=1.1e-6)
        assert position.course_deg == known(theirs.get("course"), 360)
        assert position.speed_kn == known(theirs.get("speed"), {9: 1023, 27: 63}.get(kind, 102.2))
        assert position.status == dict(enumerate(STATUSES)).get(theirs.get("status"))
    assert placed > 30 or kind not in PLACED


@pytest.mark.parametrize("sent", ["TERN", "TERN  ", "TERN@@@@    ", "TERN @OLD NAME"])
def test_a_name_ends_at_its_first_padding(sent):
    payload = pyais.encode_dict({"type": 24, "partno": 0, "mmsi": 1, "shipname": sent})[0].split(",")[5]
    assert next(AisMessage(payload.ljust(28, "0"), 0).news()).name == "TERN"


@pytest.mark.parametrize(
    ("payload", "fill_bits"),
    [("1" * 27, 0), ("1" * 28, 1), ("1" * 30, 6), ("1" * 27 + "X", 0), ("w" * 28, 0), ("H", 0), ("H" + "w" * 27, 0)],
)
def test_what_is_short_or_no_message_is_refused(payload, fill_bits):
    with pytest.raises(ValueError, match=r"cut short|no message|base64|shift"):
        AisMessage(payload, fill_bits)
