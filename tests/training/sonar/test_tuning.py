import pytest

import vessels
from skerry.edge.sonar.lofar import LofarSettings
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.progress import silent
from skerry.training.sonar import tuning
from skerry.training.sonar.data import SonarData, sonar_data
from skerry.training.sonar.recipes import Recipe
from skerry.training.sonar.tuning import Tuning, finished, tuned


@pytest.mark.parametrize(
    ("gains", "trials"),
    [({35: 0.801}, 40), ({35: 0.9, 44: 0.901}, 50), ({77: 0.801}, 80), ({}, 130), ({5: 1.0}, 30)],
)
def test_stops_by_the_papers_rule(gains, trials):
    scores = [gains.get(trial, 0.8) for trial in range(200)]
    assert next(done for done in range(200) if finished(scores[:done])) == trials


@pytest.fixture(scope="module")
def tune():
    data = sonar_data(vessels.simulated(3, rate=2000), LofarSettings.as_in_paper(2000), None, silent)
    return lambda *plan: tuned(Recipe("ridge", "pca"), data, SonarData.held_out_folds, Tuning(*plan), 0)


def test_a_study_resumes_where_it_stopped(tune, tmp_path, monkeypatch):
    tried, fit, url = [], tuning.fit, f"sqlite:///{tmp_path}/studies.db"
    monkeypatch.setattr(tuning, "fit", lambda recipe, *rest: tried.append(recipe) or fit(recipe, *rest))
    unbroken, unbroken_tried = tune(None, 4), tried.copy()
    tried.clear()
    tune(url, 2)
    assert (tune(url, 4), tried) == (unbroken, unbroken_tried)
    assert tried[0].values == Recipe("ridge", "pca").values


def test_a_storage_that_will_not_open_is_one_line_without_its_password(tune, monkeypatch):
    monkeypatch.setattr(tuning.time, "sleep", lambda _: None)
    with pytest.raises(SkerryError, match="cannot open the storage") as refusal:
        tune("nonsense://me:secret@/studies", 1)
    assert "secret" not in str(refusal.value)
