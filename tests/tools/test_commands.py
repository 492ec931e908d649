import csv
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import samples
from processes import refusal, skerry
from skerry.edge import PulseSorter, load_bundle
from skerry.edge.bundle import SHIPPED
from skerry.tools.cli import COMMANDS

PULSES = samples.two_emitters()


def rows(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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


def test_identify_names_bad_files_and_does_the_rest(tmp_path):
    soundfile.write("=ferry.wav", samples.ship(3, 2, 44100), 44100)
    soundfile.write("short.wav", np.zeros(10), 8000)
    soundfile.write("nan.wav", np.append(samples.ship(1, 9), np.nan), 16000, "FLOAT")
    soundfile.write("whole.flac", samples.ship(8, 12), 16000)
    (tmp_path / "cut.flac").write_bytes((tmp_path / "whole.flac").read_bytes()[:200_000])
    done = skerry("identify", "short.wav", "nan.wav", "none.wav", "cut.flac", "=ferry.wav", "-o", "out.csv", status=1)
    causes = [
        "short.wav: too short",
        "nan.wav: the audio holds NaN",
        "none.wav: No such",
        "cut.flac: the audio breaks off",
    ]
    assert all(cause in line for cause, line in zip(causes, done.stderr.splitlines(), strict=True))
    found = [(row["file"], row["start_s"], row["label"]) for row in rows((tmp_path / "out.csv").read_text())]
    assert found[0] == ("cut.flac", "0.0", "sim-tanker")
    assert found[-2:] == [("'=ferry.wav", "0.0", "sim-ferry"), ("'=ferry.wav", "1.0", "sim-ferry")]
    assert "NaN" in refusal("identify", "nan.wav", "-o", "nothing.csv")
    assert not (tmp_path / "nothing.csv").exists()


def test_identify_reads_each_public_form_to_its_end_or_calls_it_short(public_data):
    done = skerry("identify", public_data / "audio-forms", status=1)
    assert all("too short" in line for line in done.stderr.splitlines())
    assert sum("67416073" in row["file"] for row in rows(done.stdout)) >= 299
    assert any("no-length" in row["file"] for row in rows(done.stdout))


def test_inspect_shows_a_bundle_and_names_a_damaged_one(tmp_path):
    assert load_bundle().id in skerry("inspect").stdout
    assert len(json.loads(skerry("inspect", SHIPPED, "--json").stdout)["sonar"]["labels"]) == 12
    (tmp_path / "cut.skerry").write_bytes(SHIPPED.read_bytes()[:9000])
    assert "cut.skerry is damaged" in refusal("inspect", "cut.skerry")


def test_the_demo_scores_well_on_a_forced_path():
    text = skerry("demo", env=os.environ | {"SKERRY_VECTOR_PATH": "plain"}).stdout
    assert float(re.search(r"macro-F1 ([\d.]+) on", text)[1]) > 0.95
    assert int(re.search(r"accuracy (\d+)%", text)[1]) > 90
    assert "vector path plain" in text


def test_bench_reports_every_stage_and_fails_on_a_missed_budget():
    report = json.loads(
        skerry("bench", "--json", "--frames=20", "--pulse-budget-ms=1e5", "--audio-budget-ms=1e5").stdout
    )
    assert [timing["count"] for timing in report["end_to_end"].values()] == [20, 4]
    assert all(0 < t["p50_ms"] <= t["p99_ms"] <= t["worst_ms"] for t in report["stages"].values())
    assert "pulse frame is" in refusal("bench", "--frames=20", "--pulse-budget-ms=1e-6")


def test_a_failed_training_writes_no_bundle(tmp_path):
    (tmp_path / "in.csv").write_text(samples.table_text(PULSES))
    assert "`direct` column" in refusal("train", "pulses", "in.csv", "-o", "new.skerry")
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f"  skerry {command}" in skerry(command, "--help").stdout.partition("Example")[2]


def test_onnxruntime_is_imported_with_its_telemetry_off():
    script = """
import os, sys
sys.addaudithook(lambda event, args: event == "import" and args[0].startswith("onnxruntime.")
                 and print(os.environ.get("ORT_DISABLE_TELEMETRY")))
from skerry.edge import PulseSorter
PulseSorter(engine="reference")
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert set(subprocess.check_output([sys.executable, "-c", script], env=environment).split()) == {b"1"}
