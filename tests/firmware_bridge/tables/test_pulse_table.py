import csv
import gzip
import io
import re
import shlex
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
from skerry.firmware_bridge import SkerryError, read_pulses
from skerry.firmware_bridge.errors import on_command_line
from skerry.firmware_bridge.tables.pulse_layout import find_layout
from skerry.firmware_bridge.tables.pulse_table import RowParser
from skerry.firmware_bridge.tables.text import csv_files
from skerry.kernels.arrays import NO_EMITTER

PULSES = samples.two_emitters(20)
CLEAN = samples.table_text(PULSES, "emitter", "direct")
HEADER = "toa_us,rf_mhz,pw_us,pa_dbm,doa_deg"
BY_NUMBER = ["toa=1:us", "rf=2:MHz", "pw=3:us", "pa=4:dBm", "doa=5:deg"]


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
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a rule under the header": CLEAN.replace("\n", "\n------,------\n", 1),
    "comments": CLEAN.replace("\n", "\n# Gain changed\n", 4),
    "a note of two lines": by_line(lambda line: f'{line},"said ""stop"",\nthen left"'),
    "a wrapped heading": 'The 12" horn\n' + CLEAN.replace("toa_us", '"TOA\n(us)"'),
    "quoted decimal commas": by_line(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "thousands": by_line(lambda line: re.sub(r"\d{4,}(?=\.)", lambda n: f"{int(n[0]):,}", line.replace(",", "\t"))),
    "minus signs": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "long headings between spaces": CLEAN.replace(",", "  ").replace("pw_us", "Pulse width [us]"),
    "a row of units": CLEAN.replace(HEADER + ",emitter,direct", "TOA,RF,PW,PA,DOA,emitter,direct\nµs,MHz,us,dBm,°,,"),
    "the usual names": CLEAN.replace(HEADER, "TOA (μs),Frequency/MHz,PulseWidthUs,Amplitude [dB],AOA (°)"),
    "words for labels": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",false\n"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, *columns):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_pulses(tmp_path / "t.csv", columns)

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
    ("header", "row"),
    [
        ("TOA (s),RF (GHz),PW (ns),PA (dBW),Bearing (deg)", "1.5,9.41,250,-70,-90"),
        ("toa_ms,freq_khz,pulse width (ms),amplitude_dbm,doa_rad", "1500,9410000,2.5e-4,-40,4.71238898038469"),
        ("Time [ns],Frequency in Hz,PW [seconds],Level (dBµV),Azimuth (degrees)", "15e8,9.41E+9,.00000025,67,630"),
    ],
)
def test_units_and_bearings_are_brought_to_the_plain_ones(read, header, row):
    assert read(f"{header}\n{row}")[0].item()[:5] == pytest.approx((1_500_000_000, 270, 9410, 0.25, -40), rel=1e-12)


def test_the_options_that_a_message_shows_are_enough(read):
    for text in ("TOA,RF,Pulse width,PA,DOA\n1,2,3,4,5\n", "A title\n1;2;3;4;5\n"):
        with on_command_line(), pytest.raises(SkerryError, match=r"no unit|no header") as refusal:
            read(text)
        assert len(read(text, *shlex.split(str(refusal.value).partition("such as")[2])[1::2])) == 1


def test_an_option_overrules_the_header_or_leaves_a_column_out(read):
    found = read("t2," + CLEAN.replace("\n", "\n7,")[:-2], "toa=T2:s", "pw=pw_us:ms", "emitter=")
    assert set(found["toa_ns"]) == {7 * 10**9}
    np.testing.assert_allclose(found["pw_us"], 1000 * PULSES["pw_us"], rtol=1e-6)
    assert set(found["emitter"]) == {NO_EMITTER}


def test_named_emitters_keep_their_own_numbers_where_those_are_free(read):
    names = ["Radar7", "north", "mast 7", "Radar7", "", "0", "north"]
    found = read(HEADER + ",emitter" + "".join(f"\n1,2,3,4,5,{name}" for name in names))
    assert found["emitter"].tolist() == [7, 0, 1, 7, NO_EMITTER, 2, 0]


def test_a_bad_first_row_is_not_taken_for_a_title(read):
    with pytest.raises(SkerryError, match="row 1, column 2: rf is 'x'"):
        read("1,x,3,4,5\n1,2,3,4,5\n", *BY_NUMBER)


def test_the_public_tables(public_data):
    path = public_data / "pulse-tables" / "eight-radars-si-units.csv"
    columns = ["toa=TOA:s", "rf=Frequency:Hz", "pw=PulseWidth:s", "pa=Amplitude:dB", "doa=AOA:deg", "emitter=RadarID"]
    found, rows = read_pulses(path, columns), list(csv.DictReader(path.read_text().splitlines()))
    assert found["toa_ns"].tolist() == [round(Decimal(row["TOA"]) * 10**9) for row in rows]
    np.testing.assert_allclose(found["rf_mhz"], [float(row["Frequency"]) / 1e6 for row in rows], rtol=1e-7)
    np.testing.assert_allclose(found["doa_deg"], [float(row["AOA"]) % 360 for row in rows], rtol=1e-14)
    pairs = set(zip(found["emitter"], (row["RadarID"] for row in rows), strict=True))
    assert len(pairs) == len(set(found["emitter"])) == len({row["RadarID"] for row in rows})

    path = public_data / "pulse-tables" / "no-header.csv"
    found = read_pulses(path, ["toa=1:ms", "rf=2:MHz", "pa=3:dB", "pw=4:us", "doa=5:deg", "emitter=6"])
    columns = [found["toa_ns"] / 1e6, *(found[name] for name in ("rf_mhz", "pa_dbm", "pw_us", "doa_deg", "emitter"))]
    np.testing.assert_allclose(np.column_stack(columns), np.loadtxt(path, delimiter=","), rtol=1e-7)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("Dear reader,\nthis is a letter.\n", "is no pulse table"),
        ("toa_us,rf_mhz,pw_us,doa_deg\n", "no column for pa.*add columns=..pa="),
        ("a,b,c,d,e\n1,2,3,4,5\n", "its header is a, b, c, d, e"),
        (HEADER + ",TOA_US\n", "two columns for toa"),
        (HEADER.replace("toa_us", "Times"), "no column for toa"),
        (HEADER + ",PRI\n", "no unit for PRI;.* columns=..pri=PRI:"),
        (HEADER.replace("pa_dbm", "PA (V)"), "must be in dBm, .* not V"),
        (HEADER + "\n1,2,3,4,5\n\n1,2,3,nan,5\n", "row 4, column 4: pa_dbm is NaN"),
        (HEADER + "\n#N/A,2,3,4,5\n", "row 2, column 1: toa_us is '#N/A'"),
        (HEADER + "\n1,2,3,4,inf\n", "doa_deg is 'inf'"),
        (HEADER + "\n1,2,3,4\n", "row 2, column 5: doa_deg is empty"),
        (HEADER + "\n1,5,2,3,4,5\n", "row 2 has more than 5 cells"),
        ((HEADER + ",pri_us\n1,2,3,4,5\n").replace(",", " "), "row 2 has fewer than 6 cells"),
        (HEADER + '\n1,"9,410",3,4,5\n', "rf_mhz is '9,410'"),
        (HEADER.replace(",", ";") + "\n1,5;2;3;4;5\n2.5;2;3;4;5\n", "row 3.*',' for its decimal mark"),
        (HEADER + '\n1,2,3,4,5\n1,"2,3,4,5\n' + "1,2,3,4,5\n" * 50000, "row 3 opens a quotation"),
        (HEADER + ",emitter\n1,2,3,4,5,1.5\n", "emitter is '1.5', and must be a whole number"),
        (HEADER + ",direct\n1,2,3,4,5,2\n", "direct is '2'"),
        (HEADER + "\n" + "1,2,3,4,5\n" * 50000 + "1,x,3,4,5\n", "row 50002, column 2: rf_mhz is 'x'"),
        ("1" * 10**6, "a line of more than"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_names_the_cause(read, content, cause):
    with pytest.raises(SkerryError, match=cause):
        read(content)


@pytest.mark.parametrize("option", ["toa", "when=1:s", "toa=1:Hz", "toa=:s", "toa=9:s", "toa=rf_mhz:s", "pri=PRI:us"])
def test_refuses_an_option_that_does_not_fit(read, option):
    with pytest.raises(SkerryError, match="column"):
        read(CLEAN, option)


def one_row(text):
    return RowParser(find_layout([HEADER], "", {}), "").read(f"{text}\n".encode())[0][0]


@given(st.decimals(-(8 * 10**15), 8 * 10**15, places=7), st.sampled_from(["f", "e", "E", "+f"]))
def test_times_match_decimal_arithmetic(number, style):
    assert one_row(f"{number:{style}},1,1,1,1")["toa_ns"] == int((number * 1000).quantize(Decimal(1), ROUND_HALF_UP))


def test_floats_come_back_to_the_last_bit(read):
    doa_deg = np.random.default_rng(0).uniform(0, 360, 20000)
    found = read(HEADER + "".join(f"\n0,{np.float32(x**2)!s},1,1,{x!r}" for x in doa_deg.tolist()))
    np.testing.assert_array_equal(found["doa_deg"], doa_deg)
    np.testing.assert_array_equal(found["rf_mhz"], np.float32(doa_deg**2))


@pytest.mark.parametrize("cell", ["", ".", "-", "1e", "1.2.3", "1 2", "0x1", "1e16", "1e99999", "1" * 40, "1\0"])
def test_refuses_what_is_no_time(cell):
    with pytest.raises(SkerryError, match="column 1"):
        one_row(f"{cell},1,1,1,1")


@given(st.lists(st.text(' ,;"\n#x1', max_size=6), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_any_note_that_the_csv_module_writes_is_passed_over(notes, separator):
    text = io.StringIO()
    rows = [(i, note, 2, 3, 4, 5, note) for i, note in enumerate(notes)]
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    layout = find_layout([separator.join(["toa_ns", "note", *HEADER.split(",")[1:], "more"])], "", {})
    pulses, rest = RowParser(layout, "").read(text.getvalue().encode())
    assert (pulses["toa_ns"].tolist(), set(pulses["doa_deg"]), rest) == (list(range(len(notes))), {5}, b"")


def test_a_no_break_space_does_not_split_an_emitter(tmp_path):
    rows = [f"{toa},9410,1,-40,10,Pilot{space}boat" for toa, space in enumerate(" \xa0\u202f")]
    (tmp_path / "a.csv").write_text("\n".join(["toa_us,rf_mhz,pw_us,pa_dbm,doa_deg,emitter", *rows]), "utf-8")
    assert read_pulses(tmp_path / "a.csv")["emitter"].tolist() == [0, 0, 0]


def test_a_table_needs_no_bearings_unless_it_has_angles_that_may_be_them(tmp_path):
    path = tmp_path / "pulses.csv"
    path.write_text("toa_us,rf_mhz,pw_us,pa_dbm,note\n5,9410,1,-40,7\n")
    assert read_pulses(path)[["toa_ns", "doa_deg"]].tolist() == [(5000, 0)]
    path.write_text("toa_us,rf_mhz,pw_us,pa_dbm,Peilung (deg)\n5,9410,1,-40,7\n")
    with pytest.raises(SkerryError, match=r"if Peilung \(deg\) is the bearing"):
        read_pulses(path)
    assert read_pulses(path, ["doa="])["doa_deg"] == 0
    path.write_text("5,9410,1,-40\n")
    assert read_pulses(path, ["toa=1:us", "rf=2:MHz", "pw=3:us", "pa=4:dBm", "doa="])["pa_dbm"] == -40


def test_a_gzipped_table_is_read_whole_or_refused(tmp_path):
    plain, packed, content = tmp_path / "a.csv", tmp_path / "a.CSV.GZ", gzip.compress(CLEAN.encode())
    plain.write_text(CLEAN, "utf-8")
    packed.write_bytes(content)
    assert read_pulses(packed).tobytes() == read_pulses(plain).tobytes()
    for damaged in (content[:-9], content[:12] + b"\xff" * 4 + content[16:], CLEAN.encode()):
        packed.write_bytes(damaged)
        with pytest.raises(SkerryError, match="not a whole gzip file"):
            read_pulses(packed)


def test_a_folder_gives_each_table_once_whether_gzipped_or_not(tmp_path):
    for name in ("a.csv", "a.csv.gz", "b.CSV.GZ", "c.log.gz"):
        (tmp_path / name).touch()
    assert [path.name for path in csv_files(tmp_path)] == ["a.csv", "b.CSV.GZ"]
