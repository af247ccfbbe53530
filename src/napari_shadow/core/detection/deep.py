"""The detector `deep`: a network's logits, a kernel stage that adapts them, and refinement."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from napari_shadow.core.detection import close_up
from napari_shadow.core.detection.strokes import choose_supports, painted_marks, stroke_offsets
from napari_shadow.core.learning.distances import distance_matrix
from napari_shadow.core.learning.kernels import extended_gaussian
from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.model import DeepModel
from napari_shadow.core.networks import grid_shape, run_network
from napari_shadow.core.photo import Photo, WorkingCopy, coverage, resize, working_copy
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.upsampling import GuidedField, brightness, snap_to_edges

CELL = 24  # pixels per token
TOKENS = 400
SITE_SIGMA = 1.0
STROKE_SIGMA = 2.0
FEATURELESS = 0.01  # standard deviation of sRGB values
SURELY_LIT = -20.0
REFINEMENT_RADIUS = 2
REFINEMENT_NOISE = 0.1
STROKE_TRUST = 300.0
STROKE_REACH = 0.25  # of the photo's side
DISTANT_SHARE = 0.3  # of a stroke's effect, which reaches like places anywhere


@dataclass(frozen=True)
class DeepAnalysis:
    copy: WorkingCopy
    logits: np.ndarray  # calibrated, at the working size
    features: np.ndarray  # h x w x DEEP_FEATURES, on a coarser grid
    threshold: float

    def probability(self, strokes: np.ndarray | None) -> GuidedField:
        logits = self.logits if strokes is None else self._learn_from(strokes)
        guide = brightness(self.copy.rgb)
        return snap_to_edges(expit(logits), guide, REFINEMENT_RADIUS, REFINEMENT_NOISE)

    def _learn_from(self, strokes: np.ndarray) -> np.ndarray:
        """The logits, moved for places like the painted ones, and more so near them."""
        grid = 2 * self.features.shape[0], 2 * self.features.shape[1]
        cells = np.arange(grid[0] * grid[1])
        logits = resize(self.logits, grid).ravel() - logit(self.threshold)
        marks = painted_marks(strokes, cells.reshape(grid))
        rows = choose_supports(marks, logits)
        colours = colour_features(cv2.GaussianBlur(resize(self.copy.rgb, grid), (0, 0), 0.7))
        looks = np.dstack([resize(self.features[..., :-3], grid), colours]).reshape(len(cells), -1)
        places = np.stack(np.divmod(cells, grid[1]), axis=1).astype(np.float32) / len(cells) ** 0.5
        near = extended_gaussian(
            distance_matrix("euclidean", places, places[rows]), STROKE_REACH**2
        )
        kernel = similarity(looks, looks[rows]) * (DISTANT_SHARE + (1 - DISTANT_SHARE) * near)
        # The network sees an object's rim and middle differently, but they share a colour.
        patches = np.hstack([looks[:, -3:] * 6, places * 5])
        kernel += similarity(patches, patches[rows])
        offsets = stroke_offsets(kernel, rows, marks, logits, STROKE_TRUST)
        return self.logits + resize(offsets.reshape(grid), self.copy.shape)


def colour_features(rgb: np.ndarray) -> np.ndarray:
    """Log colour, with hue counting for much more than brightness."""
    logs = np.log(rgb + np.float32(0.04))
    grey = logs.mean(axis=2, keepdims=True)
    return 0.68 * grey + 5 * (logs - grey)


def similarity(first: np.ndarray, second: np.ndarray, sigma: float = STROKE_SIGMA) -> np.ndarray:
    rows = (np.asarray(x, np.float32).reshape(-1, x.shape[-1]) for x in (first, second))
    return extended_gaussian(distance_matrix("euclidean", *rows), sigma)


def run(photo: Photo, model: DeepModel) -> Work[DeepAnalysis]:
    """The network alone."""
    memo = {} if photo.memo is None else photo.memo
    if id(model.network) not in memo:
        memo[id(model.network)] = yield from _look(photo, model)
    return memo[id(model.network)]


def _look(photo: Photo, model: DeepModel) -> Work[DeepAnalysis]:
    yield Progress("Looking at the photo", 0)
    tile = grid_shape(photo.shape, TOKENS, CELL)
    across = close_up.tiles_across(photo.shape, tile)
    copy = working_copy(photo, close_up.tiled_shape(tile, across))
    whole = resize(copy.rgb, tile)
    raw, decoded, tokens = run_network(model.network, photo.device, image=whole)

    def calibrated(raw: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        raw = cv2.resize(raw, shape[::-1], interpolation=cv2.INTER_CUBIC)
        return np.float32(-model.sigmoid.a) * raw - np.float32(model.sigmoid.b)

    logits = calibrated(raw, tile)
    if not copy.valid.any() or whole[::3, ::3].std(axis=(0, 1)).max() < FEATURELESS:
        logits = np.full(copy.shape, SURELY_LIT, np.float32)
    elif across > 1:
        close = yield from close_up.tiled_logits(copy.rgb, model.network, tile, photo.device)
        half = close.shape[0], close.shape[1]
        logits = close_up.combine(calibrated(raw, half), calibrated(close, half))
        copy = WorkingCopy(resize(copy.rgb, half), coverage(copy.valid, half) > 0.5)
    grid = decoded.shape[0], decoded.shape[1]
    features = np.dstack([decoded, resize(tokens, grid), colour_features(resize(whole, grid))])
    return DeepAnalysis(copy, logits, features, model.threshold)


def analyse(photo: Photo, model: DeepModel) -> Work[DeepAnalysis]:
    analysis = yield from run(photo, model)
    if (site := model.correction) is None:
        return analysis
    offsets = similarity(analysis.features, site.supports, SITE_SIGMA) @ site.alphas.astype(
        np.float32
    )
    offsets = resize(offsets.reshape(analysis.features.shape[:2]), analysis.copy.shape)
    return replace(analysis, logits=analysis.logits + offsets)
