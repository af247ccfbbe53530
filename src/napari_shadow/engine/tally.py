"""Counts of a result's pixels, which add up over its windows."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from napari_shadow.core.detection.result import NOTICEABLE, OK
from napari_shadow.engine.results import Part


@dataclass(frozen=True)
class Tally:
    """A count is None where there was no mask, or no detector, to count it by."""

    valid: int = 0
    marked: int | None = None
    expected: float | None = None
    left: int = 0  # marked, but not given to the remover
    statuses: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, part: Part) -> Tally:
        shown, found = part.photo.valid, part.detection
        valid = part.photo.pixels[..., 0].size if shown is None else int(np.count_nonzero(shown))
        if part.mask is None:
            return cls(valid)
        marked = int(np.count_nonzero(part.mask))
        left = 0 if part.removed is None else marked - int(np.count_nonzero(part.removed))
        if found is None:
            return cls(valid, marked)
        expected = float(found.probability.sum(dtype=float))
        return cls(valid, marked, expected, left, Counter({found.status: valid}))

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.valid + other.valid,
            other.marked if self.marked is None else self.marked + (other.marked or 0),
            other.expected if self.expected is None else self.expected + (other.expected or 0),
            self.left + other.left,
            self.statuses + other.statuses,
        )

    @property
    def fraction(self) -> float | None:
        return None if self.marked is None else self.marked / max(self.valid, 1)

    @property
    def expected_fraction(self) -> float | None:
        return None if self.expected is None else self.expected / max(self.valid, 1)

    @property
    def status(self) -> str:
        """That of most of the picture."""
        return max(self.statuses, key=self.statuses.__getitem__, default=OK)

    @property
    def leaves_shade(self) -> bool:
        return self.left > NOTICEABLE * self.valid
