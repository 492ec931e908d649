from functools import partial

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from skerry.tools.cli import skerry
from skerry.training.radar.paper import comparison, job
from skerry.training.radar.paper.dataset import paper_pulses, scenario, split_by_time
from skerry.training.radar.paper.results import PulseComparison, Size

TINY = Size(256, 2, 256, 1, ablation_seeds=1, scored=100, clustered=2500, units=4)


def test_the_data_set_has_the_papers_size_balance_and_median_gap():
    pulses = paper_pulses(np.random.default_rng(0))
    training, validation = split_by_time(pulses)
    assert (len(training), len(validation)) == (480_000, 120_000)
    assert np.diff(pulses["toa_ns"]).min() >= 0
    assert pulses["direct"].mean() == pytest.approx(0.3962, abs=0.015)
    assert np.median(np.diff(pulses["toa_ns"])) == pytest.approx(203_316, rel=0.05)
    worst = scenario(validation, 0.5, 1, np.random.default_rng(0))
    assert len(worst) == pytest.approx(60_000, rel=0.02)
    assert worst["doa_deg"][worst["direct"] == 1].std() > 30


def test_scores_of_a_worked_example():
    found = comparison.scores_of(np.array([1, 1, 1, 1, 0, 0], bool), np.array([1, 1, 1, 0, 0, 0], bool))
    assert found.confusion == ((2, 0), (1, 3))
    assert msgspec.structs.astuple(found)[1:] == pytest.approx((5 / 6, (6 / 7 + 0.8) / 2, 5 / 6, 0.875, 0.75, 1))


def test_an_interrupted_comparison_resumes_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "LOSSES", (0.0, 0.5))
    monkeypatch.setattr(comparison, "JITTERS", (0.0, 1.0))
    compare, steps = partial(job.compare_pulses, pulses=5000), []

    def interrupt(stage, done, total, note):
        if stage == "Training Residual LSTM" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(size=TINY, work=tmp_path / "out.json.work", progress=interrupt)

    monkeypatch.setitem(job.SIZES, "quick", TINY)
    monkeypatch.setattr(
        job, "compare_pulses", lambda *a, progress, **k: compare(*a, **k, progress=lambda *s: steps.append(s[:2]))
    )
    done = CliRunner().invoke(skerry, ["compare", "pulses", "--size=quick", "-o", str(tmp_path / "out.json")])
    assert "The two simulators differ" in done.stdout
    assert [step for step in steps if step[0].endswith(("Training Single LSTM", "Training Residual LSTM"))] == [
        ("Training Residual LSTM", 256),
        ("Training Residual LSTM", 512),
    ]

    resumed, whole = msgspec.json.decode((tmp_path / "out.json").read_bytes(), type=PulseComparison), compare(size=TINY)
    assert [method.surface for method in resumed.methods] == [method.surface for method in whole.methods]
    assert (resumed.unseen, resumed.ablation, resumed.repeats) == (whole.unseen, whole.ablation, whole.repeats)
    assert list(whole.repeats.seeds) == [42, 2024, 2025, 3407]
