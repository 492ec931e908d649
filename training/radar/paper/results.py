"""The file that `skerry compare pulses` writes. Every figure in it is from simulation."""

from typing import Literal

from msgspec import Struct


class Scores(Struct, frozen=True):
    """One labelling against the truth. Precision and recall are means over the two classes."""

    confusion: tuple[tuple[int, int], tuple[int, int]]  # Counts, as [true][found]: 0 is scattered and 1 is direct.
    accuracy: float
    macro_f1: float
    precision: float
    recall: float
    direct_recall: float
    scattered_recall: float


class Published(Struct, frozen=True):
    """A row of the paper's Table 9: over its 36 scenarios, from its own simulator."""

    accuracy: float
    precision: float
    recall: float
    macro_f1: float
    macro_f1_std: float
    macro_f1_range: tuple[float, float]


class Method(Struct, frozen=True):
    name: str
    surface: list[list[Scores]]  # As [loss][jitter].
    published: Published | None  # None for the methods that the paper lacks.
    microseconds_a_pulse: float  # CPU time to label one, in bulk.

    def over_scenarios(self, score: str = "macro_f1") -> list[float]:
        return [getattr(scores, score) for row in self.surface for scores in row]


class Variant(Struct, frozen=True):
    """A form of the paper's network, trained once for each seed and scored with no loss or jitter."""

    name: str
    seeds: dict[int, Scores]
    published_macro_f1: float


class Size(Struct, frozen=True):
    """How much work a comparison does. An epoch is a new draw from the training windows."""

    windows: int  # In an epoch of the two LSTMs that meet the scenarios.
    epochs: int  # The most.
    repeat_windows: int  # The same two, for the ablation and the repeated seeds.
    repeat_epochs: int
    ablation_seeds: int
    scored: int  # The most pulses scored in a scenario, the same ones for every method.
    clustered: int  # Training pulses that FCM and DBSCAN see.
    units: int = 128  # In each of the LSTMs' layers.


class PulseComparison(Struct, frozen=True, kw_only=True, tag_field="type", tag="pulse comparison"):
    format: Literal[1] = 1
    bundle: str  # The id of the bundle whose pulse model is the last method.
    seed: int
    size: Size
    pulses: int
    direct_share: float
    losses: list[float]
    jitters: list[float]
    full_jitter: dict[str, float]  # One sigma of each measurement's error at a jitter of 1.
    methods: list[Method]
    unseen: dict[str, dict[str, Scores]]  # By kind of emitter, then by method.
    ablation: list[Variant]  # Table 1. The first is the whole network.
    repeats: Variant  # Table 10.
