"""The paper's energy, and estimates of its two free parameters."""

import numpy as np

from napari_shadow.core.chromaticity.edges import Edges, grid_pairs
from napari_shadow.core.mrf.energy import Energy

PAPER_WEIGHT = 0.7
TIE_BREAK = 1e-7  # all-lit and all-shadow cost the same, and no evidence must give all-lit


def build_energy(
    shape: tuple[int, ...], edges: Edges, discontinuity: np.ndarray, beta: float, bias: np.ndarray
) -> Energy:
    """A pair costs D for equal labels, β for shadow on the darker side, and D + β on the brighter.

    `bias` is what it costs to call each pixel shadow. The paper has no such term.
    """
    pairs = grid_pairs(shape)
    tables = np.zeros((len(pairs), 2, 2))
    tables[:, 0, 1] = tables[:, 1, 0] = beta
    tables[edges.index] += discontinuity[:, None, None]
    darker = edges.first_is_darker.astype(np.intp)
    tables[edges.index, darker, 1 - darker] = beta
    unaries = np.zeros((shape[0] * shape[1], 2))
    unaries[:, 1] = bias.ravel() + TIE_BREAK
    return Energy(unaries, pairs, tables)


def estimate_weight(edges: Edges, angle: float) -> float:
    """w: trust Q as far as this photo's strong edges line up with the illuminant direction."""
    if not len(edges.index):
        return PAPER_WEIGHT
    aligned = np.average(np.maximum(edges.cosine(angle), 0) ** 8, weights=edges.contrast**2)
    return float(min(0.42 + 0.7 * aligned, 0.9))


def estimate_beta(discontinuity: np.ndarray) -> float:
    """β: the clearer the photo's best edges, the more is asked of an outline.

    D is at most 1, so a β of 0.5 or more keeps the energy submodular and the cut exact.
    """
    best = np.quantile(discontinuity, 0.9) if len(discontinuity) else 0
    return float(max(0.5, 0.3 + 0.5 * best))
