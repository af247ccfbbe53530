"""What `deep` has been taught about a site, as an offset to its logits.

The offset is a kernel expansion. Its kernel is a sum of three: places that look alike to the
network, places of a like colour, and a linear one that can shift and scale the logits themselves.
Distances are measured against the site's own spread, so no setting depends on the network.
"""

from typing import NamedTuple

import numpy as np

from napari_shadow.core.learning.distances import distance_matrix
from napari_shadow.core.learning.kernels import extended_gaussian
from napari_shadow.core.model import Site
from napari_shadow.core.photo import resize

LOOKS_WEIGHT, COLOUR_WEIGHT = 0.5, 2.0
SIGMA = 2.0
LOGIT_UNIT = 3.0
CHUNK = 4096  # places at a time


class Places(NamedTuple):
    """Each has a row for each place."""

    looks: np.ndarray
    colours: np.ndarray
    logits: np.ndarray

    def take(self, rows: np.ndarray) -> Places:
        return Places(*(values[rows] for values in self))


def _looks_kernel(looks: np.ndarray, site: Site) -> np.ndarray:
    distances = distance_matrix("euclidean", looks, site.looks)
    return LOOKS_WEIGHT * extended_gaussian(distances, SIGMA * site.looks_variance)


def _colour_kernel(colours: np.ndarray, site: Site) -> np.ndarray:
    pair = (values @ site.whitening for values in (colours, site.colours))
    return COLOUR_WEIGHT * extended_gaussian(distance_matrix("euclidean", *pair), SIGMA)


def linear_terms(logits: np.ndarray) -> np.ndarray:
    return np.stack([logits / LOGIT_UNIT, np.ones_like(logits)], axis=1)


def kernel(places: Places, site: Site) -> np.ndarray:
    """Between the places and the site's supports, without the linear terms."""
    return _looks_kernel(places.looks, site) + _colour_kernel(places.colours, site)


def offsets(looks: np.ndarray, colours: np.ndarray, logits: np.ndarray, site: Site) -> np.ndarray:
    """At the size of `logits`. The images `looks` and `colours` each have a grid of their own."""
    total = site.gain * logits + np.float32(site.bias)
    for image, compare in ((looks, _looks_kernel), (colours, _colour_kernel)):
        rows = image.reshape(-1, image.shape[2])
        chunks = np.split(rows, range(CHUNK, len(rows), CHUNK))
        values = np.concatenate([compare(chunk, site) @ site.alphas for chunk in chunks])
        total += resize(values.reshape(image.shape[:2]), (logits.shape[0], logits.shape[1]))
    return total
