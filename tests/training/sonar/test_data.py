import os
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import samples
import vessels
from skerry.edge.sonar.lofar import LofarSettings
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.progress import silent
from skerry.training.sonar.data import sonar_data
from skerry.training.sonar.recordings import USUAL_READING, Reading, find_clips

SETTINGS = LofarSettings.for_rate(4000)


def read(source, cache=None, plenty_s=0, reading=USUAL_READING):
    return sonar_data(find_clips(source, reading), SETTINGS, cache, silent, plenty_s)


def test_no_fold_learns_from_audio_near_what_it_is_scored_on(folder):
    data = read(folder, plenty_s=100)
    times_scored = np.zeros(len(data.rows))
    for learn, test in data.held_out_folds(3, np.random.default_rng(0)):
        times_scored += test
        for row in data.rows[test]:
            near = data.rows[learn & (data.rows["group"] == row["group"])]
            assert len(near) == 0 if row["label"] == 0 else np.abs(near["time"] - row["time"]).min() >= 2
    np.testing.assert_array_equal(times_scored, data.rows["scored"])


def test_balancing_gives_the_papers_table_2():
    runs = {"A1": 3, "A2": 7, "A3": 2, "A4": 3, "B1": 7, "C1": 3, "C2": 4}
    clips = [vessels.clip(run[0], samples.ship(0, runs[run], 4000, seed=i), 4000, run) for i, run in enumerate(runs)]
    rows = read(clips).balanced(4).rows
    found = [list(runs)[row["clip"]] + "'" * int(row["time"]) for row in rows]
    assert found == ["A1", "A2", "A3", "A4", "B1", "B1'", "B1''", "B1'''", "C1", "C1'", "C2", "C2'"]


def test_any_column_can_be_learnt_or_held_out(folder):
    rows = "path,label,Ship type\nAlpha/1.wav,A,tug\nAlpha/2.FLAC,A,Unknown\nBravo/1.wav,B,tug\n"
    (folder / "types.csv").write_text(rows)
    clips = find_clips(folder / "types.csv", Reading("ship type", "LABEL"))
    assert [(clip.label, clip.group) for clip in clips] == [("tug", "a"), ("unknown", "a"), ("tug", "b")]
    with pytest.raises(SkerryError, match="no column day"):
        find_clips(folder / "types.csv", Reading(split_by="day"))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("gone.wav,A\nnowhere.wav,B", r"line 2 \(gone.wav\): No such file.*line 3 \(nowhere.wav\): No such file"),
        ("Alpha/1.wav,A\nbad.csv,B", "line 3 .*not readable as audio"),
        ("Alpha/1.wav,A\n,B", "line 3: the path is empty"),
        ("Alpha/1.wav,A\nBravo/1.wav,a", "line 3 .*differ only in letter case"),
        ("Alpha/1.wav,\nBravo/1.wav,", "no labels yet"),
        ("Alpha/1.wav,A\nBravo/1.wav,A", "two labels"),
        ("Alpha/1.wav,A,1\nBravo/1.wav,B\nAlpha/1.wav,A,2", "line 4 .* holds the same audio as .* line 2"),
    ],
)
def test_names_the_cause_by_row(folder, rows, cause):
    (folder / "bad.csv").write_text("path,label,recording\n" + rows)
    with pytest.raises(SkerryError, match=cause):
        read(folder / "bad.csv")


def test_faulty_audio_is_not_learnt_and_can_leave_too_little(caplog):
    audio = np.append(samples.ship(1, 2, 4000), np.zeros(20000, np.float32))
    with pytest.raises(SkerryError, match="row 9: the label 'B' has too little audio: 2 s"):
        read([*vessels.simulated(1), vessels.clip("B", audio, 4000, "row 9")])
    assert "row 9: left out 5 s" in caplog.text


COPIES = {
    "trimmed": lambda audio: (audio[12345:], 16000),
    "trimmed and louder": lambda audio: (3.3 * audio[777:-9999], 16000),
    "in 16 bits": lambda audio: (np.rint(audio * 32768) / 32768, 16000),
    "resampled": lambda audio: (soxr.resample(audio, 16000, 22050), 22050),
}


@pytest.mark.parametrize("how", COPIES)
def test_finds_a_copy(how):
    audio = samples.ship(2, 8)
    clips = [*vessels.simulated(2), vessels.clip("C", audio, 16000, "x"), vessels.clip("C", *COPIES[how](audio), "y")]
    with pytest.raises(SkerryError, match=r"^y holds the same audio as x$"):
        read(clips)


def test_two_takes_of_a_clean_tone_are_no_copies():
    tone = np.sin(np.arange(80000) * 2 * np.pi / 40)
    takes = [(tone + np.random.default_rng(i).normal(0, 0.01, len(tone))).astype(np.float32) for i in range(2)]
    assert len(read([vessels.clip(name, take, 4000, name) for name, take in zip("AB", takes, strict=True)]).rows) == 40


def test_the_cache_spares_the_audio_until_it_changes(tmp_path):
    for i, name in enumerate("AB"):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "1.wav", samples.ship(i, 3, 4000), 4000)
    cache = tmp_path / ".cache"
    first = read(tmp_path, cache)
    unreadable = [replace(clip, blocks=None) for clip in find_clips(tmp_path)]
    np.testing.assert_array_equal(read(unreadable, cache).features, first.features)
    for kept in cache.rglob("*.npy"):
        os.truncate(kept, 200)
    np.testing.assert_array_equal(read(tmp_path, cache).features, first.features)
    soundfile.write(tmp_path / "A/1.wav", samples.ship(5, 4, 4000), 4000)
    assert len(read(tmp_path, cache).rows) == 7
