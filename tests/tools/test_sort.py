import csv
import io

import numpy as np

import samples
from processes import refusal, skerry
from skerry.edge import PulseSorter
from skerry.kernels.arrays import SORTED
from skerry.tools.output.tables import write_sorted

PULSES = samples.two_emitters()


def test_sort_writes_a_row_for_each_row_in_its_order(tmp_path):
    shuffled = np.random.default_rng(0).permutation(PULSES)
    (tmp_path / "in.csv").write_text(samples.table_text(shuffled, "emitter", offset_ns=10**16))
    skerry("sort", "in.csv", "-o", "out.csv")
    found, expected = np.genfromtxt("out.csv", delimiter=",", names=True), PulseSorter().process(shuffled)
    assert found.dtype.names == ("emitter", "direct", "p_direct")
    for name in found.dtype.names:
        np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=1.01e-6)


def test_a_failed_sort_loses_nothing(tmp_path):
    (tmp_path / "in.csv").write_text(samples.table_text(PULSES) + "9e9,9410,1,nan,3\n")
    (tmp_path / "out.csv").write_text("earlier")
    assert "pa_dbm is NaN" in refusal("sort", "in.csv", "-o", "out.csv")
    assert "overwrite the input" in refusal("sort", "in.csv", "-o", "in.csv")
    assert "No such file" in refusal("sort", "none.csv", "-o", "new.csv")
    assert "cannot write" in refusal("sort", "in.csv", "-o", "no/folder.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_sort_reads_a_pipe_and_gives_emitters_their_names_back():
    text = samples.table_text(PULSES, "emitter").replace(",7\n", ',"=A, north"\n').replace(",-1000000\n", ",B\n")
    done = skerry("sort", "/dev/stdin", "--column", "toa=TOA:us", input=text.replace("toa_us", "TOA"))
    names, direct, _ = zip(*list(csv.reader(done.stdout.splitlines()))[1:], strict=True)
    assert list(names) == ["'=A, north" if emitter == 7 else "B" for emitter in PULSES["emitter"]]
    np.testing.assert_array_equal(np.array(direct, int), PulseSorter().process(PULSES)["direct"])


def test_rows_are_spelt_at_every_extreme():
    results = np.array([(-(2**31), 0, 0), (2**31 - 1, 1, 1), (10, 0, 0.4999999), (-1, 1, 0.5)], SORTED)
    write_sorted(file := io.BytesIO(), [results], {})
    assert (
        file.getvalue().partition(b"\n")[2]
        == b"-2147483648,0,0.000000\n2147483647,1,1.000000\n10,0,0.499999\n-1,1,0.500000\n"
    )
