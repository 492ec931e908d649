import pickle

import numpy as np
import pytest

pytest.importorskip("matplotlib")

from skerry.edge.reports import Contact
from skerry.tools.report.bearings import MAX_POINTS, Bearings
from skerry.tools.report.radar_log import MAX_KEPT, RadarLog
from skerry.tools.report.timeline import BINS, Timeline


def test_the_sample_of_pulses_is_bounded_and_even_in_time():
    bearings = Bearings()
    for block in np.split(np.arange(2_000_000) / 2e6, 50):
        bearings.add(block, 10, 1)
    tenths = np.histogram(bearings._kept[:, 0], 10, (0, 1))[0]
    assert bearings.count == 2_000_000
    assert 0.7 * MAX_POINTS < tenths.sum() <= MAX_POINTS
    assert tenths.min() > 0.85 * tenths.max()


def test_a_timeline_of_days_loses_no_window():
    timeline = Timeline()
    for start_s in np.split(np.arange(200_000.0), 20):
        timeline.add(start_s, np.where(start_s == 777, "rare", "usual"), np.ones(len(start_s)))
    assert timeline.windows == {"usual": 199_999, "rare": 1}
    assert len(pickle.dumps(timeline)) < 3 * 8 * BINS


def test_the_best_heard_contacts_outlast_a_flood():
    log = RadarLog()
    for number in range(3 * MAX_KEPT):
        log.add(Contact(0, "held", number, 0, 999, 90, 5, number, 0))
        log.add(Contact(number + 1, "lost", number, 0, 5, 90, 5))
    _, tracks, _ = log.plan()
    assert len(tracks) <= MAX_KEPT
    assert tracks[0].contact.east_m == 3 * MAX_KEPT - 1
    assert tracks[0].places[0] == 0 and len(tracks[0].places) < 100
