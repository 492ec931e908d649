"""Errors in the plane, for one complex position or an array of them."""

from typing import Any, NamedTuple, Self

import numpy as np

SIGMAS_95 = 2.4477  # The ellipse at this many sigmas holds 95%.


class Ellipse(NamedTuple):
    """The covariance of complex errors e, or its inverse. It adds, inverts and multiplies with no matrices."""

    size: Any  # The mean of |e|**2.
    stretch: Any  # The mean of e**2.

    @classmethod
    def along(cls, *errors: Any) -> Self:
        """From independent errors of one sigma each."""
        return cls(sum([abs(error) ** 2 for error in errors]), sum([error * error for error in errors]))

    def widened(self, sigma: Any) -> "Ellipse":
        return Ellipse(self.size + 2 * sigma**2, self.stretch)

    def squared_sigmas_to_each(self, own: Any, others: Any, slack: Any) -> Any:
        """From its own values to each of the others, along a new last axis, with so much more error."""
        size, stretch, own = (np.asarray(each)[..., None] for each in (self.size, self.stretch, own))
        return Ellipse(size, stretch).widened(slack).squared_sigmas(own - others)

    def inverse(self) -> "Ellipse":
        scale = 4 / (self.size**2 - abs(self.stretch) ** 2)
        return Ellipse(scale * self.size, -scale * self.stretch)

    def times(self, vector: Any) -> Any:
        return (self.size * vector + self.stretch * vector.conjugate()) / 2

    def squared_sigmas(self, offset: Any) -> Any:
        return (offset.conjugate() * self.inverse().times(offset)).real

    @property
    def major(self) -> Any:
        """One sigma along the long axis."""
        return ((self.size + abs(self.stretch)) / 2) ** 0.5

    @property
    def minor(self) -> Any:
        return np.sqrt(np.maximum(self.size - abs(self.stretch), 0) / 2)

    @property
    def major_deg(self) -> Any:
        return np.angle(self.stretch, deg=True) / 2 % 180
