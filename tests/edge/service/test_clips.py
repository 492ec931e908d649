import io
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr

from skerry.edge.reports import AcousticPassage, Ship
from skerry.edge.service import excerpts
from skerry.edge.service.clips import Clips
from skerry.edge.service.clocks import BoxClock, SensorClock
from skerry.edge.service.excerpts import Excerpts, joined
from skerry.edge.sonar.pipeline import HeardWindow
from skerry.edge.tracking.sound_matching import Match

RATE = 2000


def noise(seconds, rate=RATE):
    return np.random.default_rng(0).standard_normal((seconds, rate), np.float32)


def decoded(seconds):
    return soundfile.read(io.BytesIO(joined(seconds, RATE)))[0]


@pytest.mark.parametrize(("rate", "level"), [(RATE, 0.01), (6000, 1e-5), (4410, 0.1), (RATE, 3000), (RATE, 1e-9)])
def test_a_clip_is_the_audio_without_seams_and_at_its_true_level_if_flac_can_hold_that(rate, level):
    audio, kept = level * noise(50, rate), Excerpts(RATE)
    for start_s, second in enumerate(audio):
        kept.add(second, 7.25 + start_s, True)
    clip, truth = decoded(kept.around(42.25, 0, 99)), soxr.resample(audio.ravel(), rate, RATE)[20 * RATE :]
    gain = 1 if 1e-6 < level < 1 else truth.std() / clip.std()
    assert np.std(gain * clip - truth) < 0.05 * truth.std()


@pytest.mark.parametrize(("closest_s", "half_width_s"), [(400, 30), (1000, 300)])
def test_a_closest_approach_long_ago_is_still_there_in_bounded_memory(closest_s, half_width_s, monkeypatch):
    monkeypatch.setattr(excerpts, "ROOM_BYTES", excerpts.ROOM_BYTES * RATE // 8000)
    kept, audio = Excerpts(RATE), noise(10)
    for start_s in range(2000):
        level = 0.003 * np.hypot(1, 5 / np.hypot(1, (start_s - closest_s) / half_width_s))
        kept.add(np.float32(level) * audio[start_s % 10], start_s, True)
    assert sum(len(second.packed) for excerpt in kept._kept for second in excerpt) < 1.2 * excerpts.ROOM_BYTES
    clip = kept.around(closest_s, 0, 2000)
    assert (len(clip), clip[15].start_s) == (30, pytest.approx(closest_s, abs=half_width_s / 5))


def test_no_clip_spans_a_gap():
    kept = Excerpts(RATE)
    for start_s, second in enumerate(noise(40)):
        kept.add(second / 10, start_s + 0.5 * (start_s >= 15), True)
    assert [second.start_s for second in kept.around(18, 0, 41)] == list(np.arange(15.5, 40))


def test_a_ferry_gives_way_to_new_ships_and_empty_sea_is_kept_only_far_from_any():
    captures, second = [], noise(1)[0] / 10
    keeper = SimpleNamespace(offer=lambda kind, rank, make: captures.append(make()))
    clips = Clips(keeper, SensorClock(BoxClock()), lambda *_: True)
    for start_s in range(700):
        vessel = start_s in (200, 210, 220)
        clips.add(second, RATE, HeardWindow(Ship(start_s, "unknown", 1, "b", vessel), None, 1, ()))
        if vessel:
            passage = AcousticPassage(start_s - 5, start_s + 1, "unknown", 0, (), None, None, "b")
            clips.passed(passage, Match("matched", 1 + (start_s == 220)))
    first, again, other, empty = captures
    assert first.rank == other.rank > again.rank
    assert (empty.match.verdict, empty.start_s) == ("empty sea", 340)
