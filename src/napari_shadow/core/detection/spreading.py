"""How far a stroke reaches in `deep`: over the thing that it lies on, and to things like that."""

from itertools import product

import cv2
import numpy as np

from napari_shadow.core.detection.strokes import choose_supports, stroke_offsets
from napari_shadow.core.learning.distances import distance_matrix
from napari_shadow.core.learning.kernels import extended_gaussian

SIGMA = 2.0
PATCH_SHARE, PATCH_COLOUR, PATCH_PLACE = 0.3, 6, 5  # the kernel of nearby colours, and its weights
TRUST = 300.0
REACH = 0.12  # of the photo's side
DISTANT_SHARE = 0.3  # of a stroke's effect, which reaches like places anywhere
EDGE_COST = 30.0  # of a squared step in colour, against a walk along the photo's whole side
GRAIN, RIM = 0.7, 2  # in cells: the blur that hides texture, and how far it smears an edge
MARGIN = 2.0  # the logit that a painted thing is drawn towards
LIKENESS_SHARE, PATH_SHARE = 0.75, 0.8  # each alone would be enough for the painted place


def similarity(first: np.ndarray, second: np.ndarray, sigma: float) -> np.ndarray:
    rows = (np.asarray(x, np.float32).reshape(-1, x.shape[-1]) for x in (first, second))
    return extended_gaussian(distance_matrix("euclidean", *rows), sigma)


def offsets(
    looks: np.ndarray,
    colours: np.ndarray,
    logits: np.ndarray,
    marks: np.ndarray,
    likeness: float = LIKENESS_SHARE,
) -> np.ndarray:
    """What to add to `logits`, which are 0 at the threshold. All four are on one grid."""
    flat = logits.ravel(), marks.ravel()
    smooth = cv2.GaussianBlur(colours, (0, 0), GRAIN)
    by_likeness = _to_like_places(np.dstack([looks, smooth]), *flat)
    both = likeness * by_likeness + PATH_SHARE * _up_to_edges(colours, smooth, *flat)
    return both.astype(np.float32).reshape(logits.shape)


def _to_like_places(looks: np.ndarray, logits: np.ndarray, marks: np.ndarray) -> np.ndarray:
    rows = choose_supports(marks, logits)
    places = np.indices(looks.shape[:2], np.float32).reshape(2, -1).T / len(logits) ** 0.5
    looks = looks.reshape(len(logits), -1)
    near = similarity(places, places[rows], REACH**2)
    kernel = similarity(looks, looks[rows], SIGMA) * (DISTANT_SHARE + (1 - DISTANT_SHARE) * near)
    # The network sees an object's rim and middle differently, but they share a colour.
    patches = np.hstack([looks[:, -3:] * PATCH_COLOUR, places * PATCH_PLACE])
    kernel += PATCH_SHARE * similarity(patches, patches[rows], SIGMA)
    return stroke_offsets(kernel, rows, marks, logits, TRUST)


def _up_to_edges(
    colours: np.ndarray, smooth: np.ndarray, logits: np.ndarray, marks: np.ndarray
) -> np.ndarray:
    """What each place lacks of the MARGIN, fading with the cost of the easiest path from paint."""
    from scipy.sparse import csgraph, csr_array

    cells = np.arange(len(logits), dtype=np.int32).reshape(colours.shape[:2])
    first = np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()]
    second = np.r_[cells[1:].ravel(), cells[:, 1:].ravel()]
    costs = len(logits) ** -0.5 + _cost(*smooth.reshape(-1, 3)[[first, second]])
    graph = csr_array((costs, (first, second)), (len(logits),) * 2)
    sums, pulls = np.zeros((2, len(logits)))
    for sign in np.unique(marks[marks != 0]):
        painted = np.flatnonzero(marks == sign)
        lengths = csgraph.dijkstra(graph, False, painted, min_only=True).reshape(cells.shape)
        pull = np.exp(-_with_rims(lengths, colours, smooth)).ravel()
        sums += sign * np.maximum(MARGIN - sign * logits, 0) * pull**2
        pulls += pull
    return sums / (pulls + 1e-9)


def _cost(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return EDGE_COST * np.einsum("...c,...c->...", step := first - second, step)


def _with_rims(lengths: np.ndarray, colours: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """A path may end in a leap, since the blur mixes a thing's rim with what lies beside it."""
    margins = [(RIM, RIM)] * 2
    starts, seen = np.pad(lengths, margins, "edge"), np.pad(smooth, [*margins, (0, 0)], "edge")
    for top, left in product(range(0, 2 * RIM + 1, RIM), repeat=2):
        window = np.s_[top : top + len(lengths), left : left + lengths.shape[1]]
        lengths = np.minimum(lengths, starts[window] + _cost(colours, seen[window]))
    return lengths
