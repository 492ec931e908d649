from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
import treelite
import xgboost

from skerry.training import compile_forest

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(3000, 400)).astype(np.float32)
LABELS = (ROWS[:, :12] + RNG.normal(size=(3000, 12))).argmax(axis=1)


@cache
def booster(depth):
    task = {"objective": "multi:softprob", "num_class": 12, "colsample_bytree": 0.2, "min_child_weight": 0.01}
    return xgboost.train(task | {"max_depth": depth, "eta": 0.05, "nthread": 1}, xgboost.DMatrix(ROWS, LABELS), 100)


@cache
def predictor(runner, depth):
    model = treelite.frontend.from_xgboost(booster(depth))
    if runner == "skerry":
        return compile_forest(model).predict
    if runner == "XGBoost":
        return partial(booster(depth).inplace_predict, validate_features=False)
    if runner == "treelite":
        return partial(treelite.gtil.predict, model, nthread=1)
    tl2cgen = pytest.importorskip("tl2cgen")
    library = Path(mkdtemp()) / "forest.so"
    tl2cgen.export_lib(model, "gcc", library, params={"parallel_comp": 8})
    compiled = tl2cgen.Predictor(library, nthread=1)
    library.unlink()
    library.parent.rmdir()
    return lambda rows: compiled.predict(tl2cgen.DMatrix(rows))


@pytest.mark.parametrize("runner", ["skerry", "XGBoost", "tl2cgen", "treelite"])
@pytest.mark.parametrize("count", [1, 1000])
@pytest.mark.parametrize("depth", [3, 6])
def test_forest(race, runner, count, depth):
    predict, rows = predictor(runner, depth), ROWS[:count]
    np.testing.assert_allclose(predict(rows).reshape(count, 12), booster(depth).inplace_predict(rows), atol=1e-5)
    race(f"1,200 trees of depth {depth}, a row, {count} at a time", runner, partial(predict, rows), count)
