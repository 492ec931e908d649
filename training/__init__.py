"""Simulators, data sets, models and export. A training library is imported only when a job needs it."""

from skerry.training.jobs import train_pulses, train_simulated, train_sonar
from skerry.training.trees import compile_forest

__all__ = ["compile_forest", "train_pulses", "train_simulated", "train_sonar"]
