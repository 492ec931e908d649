import numpy as np

import samples
from processes import refusal, skerry
from skerry.edge import PulseSorter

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
