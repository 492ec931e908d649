import csv

import numpy as np
import pytest
import soundfile

import samples
from skerry.edge import ShipIdentifier, load_bundle
from skerry.edge.self_test import run_test_vectors
from skerry.edge.sonar.lofar import LofarSettings
from skerry.firmware_bridge import SkerryError
from skerry.training import train_sonar
from skerry.training.progress import silent
from skerry.training.sonar.data import sonar_data
from skerry.training.sonar.fitting import BY_RECORDING, BY_TIME
from skerry.training.sonar.recordings import find_clips


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two recordings of Alpha, at different rates and one in stereo, and one of Bravo."""
    root = tmp_path_factory.mktemp("ships")
    for name, index, seconds, rate in [
        ("Alpha/1.wav", 0, 5, 16000),
        ("Alpha/2.FLAC", 0, 5, 22050),
        ("Bravo/1.wav", 1, 9, 16000),
    ]:
        audio = samples.ship(index, seconds, rate, seed=rate)
        (root / name).parent.mkdir(exist_ok=True)
        soundfile.write(root / name, np.column_stack([audio, audio]) if rate == 22050 else audio, rate)
    return root


@pytest.mark.parametrize(("options", "rate_hz"), [({}, 8000), ({"decimate": 1}, 16000), ({"rate_hz": 5500}, 5500)])
def test_trains_from_a_folder_for_each_label(folder, options, rate_hz):
    bundle = train_sonar(folder, **options)
    card = bundle.sonar.card
    assert (card.labels, card.lofar.rate_hz, set(card.scores)) == (
        ("Alpha", "Bravo"),
        rate_hz,
        {BY_RECORDING, BY_TIME},
    )
    assert ShipIdentifier(bundle).process(samples.ship(1, 2.5, seed=9), 16000)["label"].tolist() == ["Bravo"] * 2
    assert bundle.pulses is load_bundle().pulses
    run_test_vectors(bundle)


def test_a_manifest_from_a_spreadsheet_gives_the_same_bundle(folder):
    rows = "Alpha;Alpha\\1.wav;a\r\n;;\r\nAlpha; Alpha/2.FLAC;b\r\nBravo;Bravo/1.wav\r\n"
    (folder / "m.csv").write_text("\ufeffSea trials\r\nLabel;PATH;Recording\r\n" + rows)
    assert train_sonar(folder / "m.csv").id == train_sonar(folder).id


def test_no_fold_learns_from_audio_near_what_it_is_scored_on(folder):
    data = sonar_data(find_clips(folder), LofarSettings.for_rate(8000), np.random.default_rng(0), silent)
    times_scored = np.zeros(len(data.rows))
    for learn, test in data.folds():
        times_scored += test
        for row in data.rows[test]:
            near = data.rows[learn & (data.rows["recording"] == row["recording"])]
            assert len(near) == 0 if row["label"] == 0 else np.abs(near["time"] - row["time"]).min() >= 2
    np.testing.assert_array_equal(times_scored, data.rows["scored"])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Alpha/1.wav,A\nnowhere.wav,B", r"line 3 \(nowhere.wav\): No such file"),
        ("Alpha/1.wav,A\nbad.csv,B", "line 3 .*not readable as audio"),
        ("Alpha/1.wav,A\nBravo/1.wav,a", "line 3 .*differ only in letter case"),
        ("Alpha/1.wav,\nBravo/1.wav,", "no labels yet"),
        ("Alpha/1.wav,A\nBravo/1.wav,A", "two labels"),
    ],
)
def test_names_the_cause(folder, rows, cause):
    (folder / "bad.csv").write_text("path,label\n" + rows)
    with pytest.raises(SkerryError, match=cause):
        train_sonar(folder / "bad.csv")


def test_names_real_vessels_at_the_end_of_a_passage_from_its_start(public_data, tmp_path):
    ends = []
    for row in csv.DictReader((public_data / "deepship/manifest.csv").read_text().splitlines()):
        audio, rate = soundfile.read(public_data / "deepship" / row["path"], dtype="float32")
        (tmp_path / row["label"]).mkdir(exist_ok=True)
        soundfile.write(tmp_path / row["label"] / row["path"], audio[: len(audio) * 6 // 10], rate, "FLOAT")
        ends.append((row["label"], audio[len(audio) * 7 // 10 :], rate))
    bundle = train_sonar(tmp_path)
    right = np.concatenate(
        [ShipIdentifier(bundle).process(audio, rate)["label"] == label for label, audio, rate in ends]
    )
    print(f"{right.sum()} of {len(right)} windows")
    assert right.mean() >= 0.95
