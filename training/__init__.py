"""Simulators, data sets, models and export. A training library is imported only when a job needs it."""

from skerry.training.radar.job import train_pulses
from skerry.training.simulated import train_simulated
from skerry.training.sonar.job import train_sonar
from skerry.training.sonar.trees import compile_forest

__all__ = ["compile_forest", "train_pulses", "train_simulated", "train_sonar"]
