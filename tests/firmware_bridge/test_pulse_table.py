from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
from skerry.firmware_bridge import SkerryError, read_pulses
from skerry.firmware_bridge.ticks import parse_ticks

PULSES = samples.two_emitters(20)
CLEAN = samples.table_text(PULSES, "emitter", "direct")
HEADER = "toa_us,rf_mhz,pw_us,pa_dbm,doa_deg"


def by_line(change):
    return "\n".join(change(line) for line in CLEAN.splitlines())


FORMS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "upper case": CLEAN.upper(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Receiver 2, morning watch\n\n" + CLEAN,
    "header as a comment": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n", 3) + "\n\n",
    "quoted": by_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "columns reversed": by_line(lambda line: ",".join(line.split(",")[::-1])),
    "another column": by_line(lambda line: f'"näme, too",{line},'),
    "words for labels": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",false\n"),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_pulses(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(read, form):
    np.testing.assert_array_equal(read(FORMS[form]), PULSES)


def test_unix_time_keeps_its_nanoseconds(read):
    offset_ns = 1_798_761_600 * 10**9
    found = read(samples.table_text(PULSES, offset_ns=offset_ns))
    np.testing.assert_array_equal(found["toa_ns"] - offset_ns, PULSES["toa_ns"])


def test_a_header_alone_is_no_pulses(read):
    assert len(read(HEADER + "\n\n")) == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no column toa_us"),
        ("toa_us,rf_mhz,pw_us,pa_dbm\n", "no column doa_deg"),
        (HEADER + ",TOA_US\n", "two columns named toa_us"),
        (HEADER + "\n1,2,3,4,5\n\n1,2,3,nan,5\n", "line 4: pa_dbm is NaN"),
        (HEADER + "\nNaN,2,3,4,5\n", "line 2: toa_us is NaN"),
        (HEADER + "\n1,2,3,4,inf\n", "line 2: doa_deg is 'inf'"),
        (HEADER + "\n1,2,3,4\n", "line 2: doa_deg is empty"),
        (HEADER + "\n1,5,2,3,4,5\n", "line 2 has 6 cells"),
        (HEADER + "\n1e30,2,3,4,5\n", "line 2: toa_us"),
        (HEADER + ",emitter\n1,2,3,4,5,1.5\n", "emitter is '1.5', and must be a whole number"),
        (HEADER + ",direct\n1,2,3,4,5,2\n", "direct is '2'"),
        (HEADER + "\n" + "1,2,3,4,5\n" * 20000 + "1,x,3,4,5\n", "line 20002: rf_mhz is 'x'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_names_the_cause(read, content, cause):
    with pytest.raises(SkerryError, match=cause):
        read(content)


@given(st.decimals(-(10**15), 10**15, places=5), st.sampled_from(["f", "e", "E", "+f"]))
def test_ticks_match_decimal_arithmetic(number, style):
    expected = int((number * 1000).quantize(Decimal(1), ROUND_HALF_UP))
    assert parse_ticks(np.array([format(number, style)], "S40"), 3).tolist() == [expected]


@pytest.mark.parametrize("cell", ["", ".", "-", "1e", "1.2.3", "1 2", "0x1", "1e99999", "1" * 40])
def test_ticks_refuse_what_is_no_number(cell):
    with pytest.raises(ValueError):
        parse_ticks(np.array([cell], "S40"), 3)
