"""What the user has said about where the shadows are."""

from dataclasses import dataclass

import numpy as np

from napari_shadow.core.masks import SHADOW, UNMARKED
from napari_shadow.core.painted import Painted
from napari_shadow.io.sources import GivenMask


@dataclass(frozen=True)
class Marks:
    """In strokes and edits, 1 is shadow and 2 is lit."""

    given: GivenMask | None = None  # stands in for the detector
    strokes: np.ndarray | Painted | None = None  # the detector learns from these
    edits: np.ndarray | Painted | None = None  # these change only their own pixels


NO_MARKS = Marks()


def edited(values: np.ndarray, edits: np.ndarray) -> np.ndarray:
    """A mask or a probability, with each painted pixel as it was painted."""
    return np.where(edits == UNMARKED, values, edits == SHADOW) if edits.any() else values
