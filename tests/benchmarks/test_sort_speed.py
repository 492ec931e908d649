"""The whole `skerry sort` command, beside numpy only reading the same table."""

import numpy as np
import pytest

import samples
from processes import skerry

ROWS = 5_000_000
WORK = "`skerry sort`, 5 million rows from two unnumbered radars"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    pulses = samples.two_emitters(25_000)
    others = pulses[["rf_mhz", "pw_us", "pa_dbm", "doa_deg"]].tolist()
    ends = [",{:.3f},{:.4f},{:.2f},{:.2f}\n".format(*row) for row in others]
    path, toa_us = tmp_path_factory.mktemp("sort") / "pulses.csv", pulses["toa_ns"] / 1000
    with path.open("w") as file:
        file.write("toa_us,rf_mhz,pw_us,pa_dbm,doa_deg\n")
        for lap in range(ROWS // len(pulses)):
            times = (toa_us + lap * (toa_us[-1] + 1000)).tolist()
            file.writelines(f"{time:.3f}{end}" for time, end in zip(times, ends, strict=True))
    yield path
    path.unlink()


def test_sort(race, table):
    race(WORK, "skerry", lambda: skerry("sort", table, "-o", table.with_name("sorted.csv")), ROWS)


def test_loadtxt(race, table):
    race(WORK, "numpy.loadtxt", lambda: np.loadtxt(table, delimiter=",", skiprows=1), ROWS)
