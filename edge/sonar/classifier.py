"""Runs a sonar model on either engine."""

from skerry.edge.engines import Engine, import_extra, is_reference
from skerry.edge.sonar.model import SonarModel
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import Forest
from skerry.kernels.arrays import Floats


class ReferenceForest:
    """`Forest.predict`, by treelite."""

    def __init__(self, model: bytes) -> None:
        self._treelite = import_extra("treelite", "reference")
        try:
            self._model = self._treelite.Model.deserialize_bytes(model)
        except self._treelite.TreeliteError as error:
            raise SkerryError(f"treelite cannot load the model: {error}") from error

    def predict(self, rows: Floats) -> Floats:
        found: Floats = self._treelite.gtil.predict(self._model, rows, nthread=1)[:, 0]
        return found[:, 0] if found.shape[1] == 1 else found


def make_forest(model: SonarModel, engine: Engine) -> Forest | ReferenceForest:
    return ReferenceForest(model.source) if is_reference(engine) else Forest(model.arrays)
