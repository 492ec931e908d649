"""Whole commands, each on a small input and on one a hundred times larger."""

import subprocess
import time
from pathlib import Path
from timeit import repeat

import numpy as np
import pytest
import soundfile

import harbours
import samples
import sites
from processes import COMMAND

SIZES = pytest.mark.parametrize("times", [1, 100])
EMITTERS = [f"--emitter={radar.range_m},{radar.bearing_deg}" for radar in harbours.RADARS]
# The kernel starts a child's count of memory at its parent's, so a small process stands between.
PEAK = """
import os, sys
_, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(used.ru_maxrss)
sys.exit(bool(status))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for path in tmp_path.glob("*.*"):
        path.unlink()


def timed(what, *arguments):
    """The best of as many runs as fit in five seconds."""
    runs = []
    while sum(runs) < 5 and len(runs) < 5:
        start = time.perf_counter()
        done = subprocess.run([COMMAND[0], "-c", PEAK, *COMMAND, *arguments], capture_output=True, text=True)
        runs.append(time.perf_counter() - start)
        assert done.returncode == 0, done.stderr
    name = " ".join(word for word in arguments[:2] if word.isalpha() or word == "--help")
    print(f"\n| `{name}` | {what} | {min(runs):.2f} s | {int(done.stdout.split()[-1]) / 1024:.0f} MiB |", end="")
    return min(runs)


def write_table(pulses, rows, *extra):
    """The pulses over and over."""
    cells = pulses[["rf_mhz", "pw_us", "pa_dbm", "doa_deg", *extra]].tolist()
    ends = [(",{:.3f},{:.4f},{:.2f},{:.2f}" + ",{}" * len(extra) + "\n").format(*row) for row in cells]
    toa_us = pulses["toa_ns"] / 1000
    with Path("pulses.csv").open("w") as file:
        file.write(",".join(["toa_us,rf_mhz,pw_us,pa_dbm,doa_deg", *extra]) + "\n")
        for lap, first in enumerate(range(0, rows, len(pulses))):
            times = (toa_us[: rows - first] + lap * (toa_us[-1] + 1000)).tolist()
            file.writelines(f"{toa:.3f}{end}" for toa, end in zip(times, ends, strict=False))
    return f"{rows:,} pulses"


def write_audio(name, ship, seconds, seed=0):
    sound, rng = samples.ship(ship, 4, 16000, seed), np.random.default_rng([ship, seed])
    with soundfile.SoundFile(name, "w", 16000, 1) as file:
        for _ in range(seconds // 4):
            file.write(sound + rng.normal(0, 0.02, len(sound)))


def write_manifest(seconds):
    rows = [(f"{ship}-{run}.wav", ship, run) for ship in range(4) for run in range(3)]
    for name, ship, run in rows:
        write_audio(name, ship, seconds // len(rows), run)
    Path("manifest.csv").write_text("path,label\n" + "".join(f"{name},ship {ship}\n" for name, ship, _ in rows))
    return f"{seconds // 60:,} minutes"


def test_help():
    timed("", "--help")


@SIZES
def test_sort_locate_and_report(times):
    what = write_table(harbours.usual(8).pulses, 50_000 * times)
    sort_s = timed(what, "sort", "pulses.csv", "-o", "sorted.csv")
    read_s = min(repeat(lambda: np.loadtxt("pulses.csv", delimiter=",", skiprows=1), number=1, repeat=3))
    print(f" {sort_s / read_s:.2f} times as long as `numpy.loadtxt`", end="")
    timed(what, "locate", "pulses.csv", *EMITTERS, "-o", "contacts.csv")
    timed(what, "report", "pulses.csv", *EMITTERS)


@SIZES
def test_identify_and_report(times):
    write_audio("sound.wav", 3, 360 * times)
    timed(f"{6 * times} minutes", "identify", "sound.wav", "-o", "ships.csv")
    timed(f"{6 * times} minutes", "report", "sound.wav")


@SIZES
def test_train_and_compare_sonar(times):
    what = write_manifest(240 * times)
    timed(what, "train", "sonar", "manifest.csv", "--no-cache", "-o", "new.skerry")
    timed(what, "compare", "sonar", "manifest.csv", "--no-cache")


@SIZES
def test_train_pulses_and_adapt(times):
    what = write_table(sites.late_echoes(100_000, 2), 20_000 * times, "direct")
    timed(what, "train", "pulses", "pulses.csv", "-o", "new.skerry")
    timed(what, "adapt", "pulses.csv", "-o", "new.skerry")
