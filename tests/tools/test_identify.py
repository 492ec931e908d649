import csv

import numpy as np
import soundfile

import samples
from processes import refusal, skerry


def rows(text):
    return list(csv.DictReader(text.splitlines()))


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
