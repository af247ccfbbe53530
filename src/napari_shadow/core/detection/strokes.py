"""Learning from strokes: painted places correct the logits of all that resembles them."""

import numpy as np

from napari_shadow.core.learning.offsets import fit_offsets
from napari_shadow.core.masks import LIT, SHADOW

MOST_SUPPORTS = 300


def painted_marks(strokes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each label of a reduced label image: 1 if painted mostly as shadow, -1 as lit, or 0."""
    y, x = np.divmod(np.flatnonzero(strokes.view(bool)), strokes.shape[1])
    height, width = labels.shape
    painted = labels[y * height // strokes.shape[0], x * width // strokes.shape[1]]
    values = strokes[y, x]
    votes = (values == SHADOW).astype(float) - (values == LIT)
    return np.sign(np.bincount(painted, votes, labels.max() + 1))


def choose_supports(marks: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The painted rows. Of too many, those that the classifier got wrong are kept first."""
    rows = np.flatnonzero(marks)
    if len(rows) <= MOST_SUPPORTS:
        return rows
    keys = np.random.default_rng(0).random(len(rows)) ** np.where(
        marks[rows] * logits[rows] < 0, 1, 5
    )
    return rows[np.argsort(-keys)[:MOST_SUPPORTS]]


def stroke_offsets(
    kernel: np.ndarray, rows: np.ndarray, marks: np.ndarray, logits: np.ndarray, trust: float
) -> np.ndarray:
    """What to add to every logit. `kernel` compares all rows with the painted `rows`."""
    if not len(rows):
        return np.zeros(len(logits), np.float32)
    gram = kernel[rows].astype(float)
    # A long stroke over one thing says little more than a dab on it.
    weights = trust / gram.sum(axis=1)
    return kernel @ fit_offsets(gram, gram, logits[rows], marks[rows] > 0, weights)
