"""Clips for training and scoring: simulated ships, and pieces of the public recordings."""

import csv

import soundfile

import samples
from skerry.training.sonar.recordings import Clip


def clip(label, audio, rate, group):
    return Clip(group, label, group, rate, len(audio) / rate, lambda: iter([audio]))


def simulated(ships, runs=2, seconds=4, rate=4000):
    return [
        clip(f"ship {i}", samples.ship(i, seconds, rate, seed=10 * i + run), rate, f"{i}-{run}")
        for i in range(ships)
        for run in range(runs)
    ]


def real(public_data, start=0, end=1):
    """A share of each passage of DeepShip."""
    clips = []
    for row in csv.DictReader((public_data / "deepship/manifest.csv").read_text().splitlines()):
        audio, rate = soundfile.read(public_data / "deepship" / row["path"], dtype="float32")
        part = audio[round(start * len(audio)) : round(end * len(audio))]
        clips.append(clip(row["label"], part, rate, row["recording"]))
    return clips


def weather_and_animals(public_data):
    paths = sorted(path for path in (public_data / "sanctsound").iterdir() if not path.name.startswith("vessel"))
    return [clip("no ship", *soundfile.read(path, dtype="float32"), path.name) for path in paths]
