"""Scores contacts against the ships of a simulated harbour."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from skerry.edge.reports import Contact
from skerry.kernels.tracking.scatterers import pair_off
from skerry.training.radar.harbour import Harbour, Reception

FEWEST_ECHOES = 30  # A ship that was heard less is not counted as missed.
FALSE_BEYOND_M = 1000


@dataclass
class LocationScores:
    """Each contact stands for at most one ship, the nearest pairs first. One with no ship within 1 km is false."""

    errors_m: list[float] = field(default_factory=list)  # For each ship heard enough; infinite if it was missed.
    in_ellipse: list[bool] = field(default_factory=list)  # For each contact that is not false.
    contacts: int = 0

    def add(self, harbour: Harbour, heard: Reception, contacts: Iterable[Contact]) -> list[tuple[Contact, float]]:
        """Return each placed contact with its error."""
        placed = [contact for contact in contacts if contact.east_m is not None]
        at = np.array([complex(contact.north_m or 0, contact.east_m or 0) for contact in placed], complex)
        offsets = np.array([harbour.ships(contact.time_s) for contact in placed], complex)
        offsets = offsets.reshape(len(placed), len(harbour.ships())) - at[:, None]
        errors_m, pairs = np.full(offsets.shape[1], np.inf), []
        for contact, offset, ship in zip(placed, offsets, pair_off(np.abs(offsets), FALSE_BEYOND_M), strict=True):
            if ship >= 0:
                errors_m[ship] = abs(offset[ship])
                self.in_ellipse.append(holds(contact, offset[ship]))
            pairs.append((contact, errors_m[ship] if ship >= 0 else np.inf))
        self.errors_m += errors_m[np.sum(heard.echoes, axis=0) >= FEWEST_ECHOES].tolist()
        self.contacts += len(placed)
        return pairs

    def within(self, metres: float) -> float:
        return mean([error <= metres for error in self.errors_m])

    @property
    def missed(self) -> float:
        return 1 - self.within(FALSE_BEYOND_M)

    @property
    def rmse_m(self) -> float:
        return float(mean([error**2 for error in self.errors_m if error < np.inf]) ** 0.5)

    @property
    def false(self) -> float:
        return 1 - len(self.in_ellipse) / self.contacts if self.contacts else 0

    @property
    def coverage(self) -> float:
        return mean(self.in_ellipse)


def holds(contact: Contact, offset: complex) -> bool:
    turned = offset * np.exp(-1j * np.radians(contact.major_deg or 0))
    return bool((turned.real / contact.major_m) ** 2 + (turned.imag / contact.minor_m) ** 2 <= 1)


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else np.nan
