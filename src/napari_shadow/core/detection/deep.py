"""The detector `deep`: a network's logits, a kernel stage that adapts them, and refinement."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from napari_shadow.core.detection import close_up, judging, site, spreading
from napari_shadow.core.detection.close_up import Maps
from napari_shadow.core.detection.result import Judgement
from napari_shadow.core.detection.strokes import painted_marks
from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.model import DeepModel
from napari_shadow.core.networks import grid_shape, run_network
from napari_shadow.core.photo import Photo, Window, WorkingCopy, coverage, resize, working_copy
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.upsampling import GuidedField, brightness, snap_to_edges
from napari_shadow.core.windows import reduced

# A network gives the first of these at half its input's size, and may give the others.
MAPS = ("logits", "removable", "slope")
CORRECTION_SIGMA = 1.0
FEATURELESS = 0.01  # standard deviation of sRGB values
SURELY_LIT = -20.0
REFINEMENT_RADIUS = 2
REFINEMENT_NOISE = 0.1


@dataclass(frozen=True)
class DeepAnalysis:
    copy: WorkingCopy
    logits: np.ndarray  # calibrated, at the working size
    features: np.ndarray  # h x w x DEEP_FEATURES, on a coarser grid
    threshold: float
    removable: np.ndarray | None = None  # the logits of what to remove, at the working size
    slope: np.ndarray | None = None  # of the logits against brightness, in detail finer than itself
    daylight: float = 1.0  # the chance that the photo has direct light

    @property
    def looks(self) -> np.ndarray:
        """The network's own features, without the colours that follow them."""
        return self.features[..., :-3]

    @property
    def colours(self) -> np.ndarray:
        """On the finest grid that the network saw."""
        grid = self.copy.shape if self.slope is None else self.slope.shape
        return colour_features(resize(self.copy.rgb, (grid[0], grid[1])))

    def probability(self, strokes: np.ndarray | None) -> GuidedField:
        logits = self.logits if strokes is None else self.learn_from(strokes)
        rgb, shape = self.copy.rgb, self.copy.shape
        if self.slope is None:
            return snap_to_edges(
                expit(logits), brightness(rgb), REFINEMENT_RADIUS, REFINEMENT_NOISE
            )
        slope = resize(self.slope, shape)
        seen = resize(brightness(resize(rgb, (self.slope.shape[0], self.slope.shape[1]))), shape)
        return GuidedField(slope, logits - slope * seen, is_logit=True)

    @cached_property
    def judgement(self) -> Judgement:
        shade = expit(self.logits) * self.copy.valid
        status = judging.status(shade, self.daylight)
        if self.removable is None:
            return Judgement(status)
        return Judgement(status, judging.removal_zone(shade, expit(self.removable)))

    def learn_from(
        self, strokes: np.ndarray, likeness: float = spreading.LIKENESS_SHARE
    ) -> np.ndarray:
        """The logits, moved as the strokes say."""
        grid = 2 * self.features.shape[0], 2 * self.features.shape[1]
        marks = painted_marks(strokes, np.arange(grid[0] * grid[1]).reshape(grid))
        colours = colour_features(resize(self.copy.rgb, grid))
        logits = resize(self.logits, grid) - logit(self.threshold)
        offsets = spreading.offsets(resize(self.looks, grid), colours, logits, marks, likeness)
        return self.logits + resize(offsets, self.copy.shape)


def colour_features(rgb: np.ndarray) -> np.ndarray:
    """Log colour, with hue counting for much more than brightness."""
    logs = np.log(rgb + np.float32(0.04))
    grey = logs.mean(axis=2, keepdims=True)
    return 0.68 * grey + 5 * (logs - grey)


def run(photo: Photo, model: DeepModel) -> Work[DeepAnalysis]:
    """The network alone."""
    memo = {} if photo.memo is None else photo.memo
    if id(model.network) not in memo:
        memo[id(model.network)] = yield from _look(photo, model)
    return memo[id(model.network)]


def _look(photo: Photo, model: DeepModel) -> Work[DeepAnalysis]:
    yield Progress("Looking at the photo", 0)
    tile = grid_shape(photo.shape, model.viewing.cells, model.viewing.cell)
    across = close_up.tiles_across(photo.shape, tile, model.close_up)
    copy = working_copy(photo, close_up.tiled_shape(tile, across))
    whole = resize(copy.rgb, tile)

    def ask(network: np.ndarray, rgb: np.ndarray, **more: np.ndarray) -> Maps:
        return run_network(network, photo.device, image=rgb * model.viewing.white, **more)

    outputs = ask(model.network, whole)
    grid = outputs["features"].shape[0], outputs["features"].shape[1]
    colours = colour_features(resize(whole, grid))
    features = np.dstack([outputs["features"], resize(outputs["tokens"], grid), colours])
    daylight = float(expit(outputs["daylight"]).mean()) if "daylight" in outputs else 1.0
    if not copy.valid.any() or whole[::3, ::3].std(axis=(0, 1)).max() < FEATURELESS:
        maps = {"logits": np.full(copy.shape, SURELY_LIT, np.float32)}
    elif across == 1:
        maps = _enlarged(_calibrated(_maps(outputs), model), copy.shape)
    else:
        maps = yield from _look_closer(copy, whole, outputs, model, ask)
        half = copy.shape[0] // 2, copy.shape[1] // 2
        copy = WorkingCopy(resize(copy.rgb, half), coverage(copy.valid, half) > 0.5)
    removable, slope = maps.get("removable"), maps.get("slope")
    return DeepAnalysis(copy, maps["logits"], features, model.threshold, removable, slope, daylight)


def _look_closer(
    copy: WorkingCopy, whole: np.ndarray, outputs: Maps, model: DeepModel, ask: Callable[..., Maps]
) -> Work[Maps]:
    """The maps at half the size of `copy`, from its tiles and the `outputs` for the `whole`."""
    seen, context = _calibrated(_maps(outputs), model), None
    if model.close_network is not None and close_up.is_resolved(
        expit(seen["logits"]), model.close_up
    ):
        context = close_up.context_of(whole, outputs, copy.shape)

    def look(window: Window) -> Maps:
        if context is None:
            return _maps(ask(model.network, copy.rgb[window]))
        told = context[reduced(window, close_up.CONTEXT_CELL)]
        return _maps(ask(model.close_network, copy.rgb[window], context=told))

    tile = whole.shape[0], whole.shape[1]
    close = _calibrated((yield from close_up.tiled_maps(copy.shape, tile, look)), model)
    if context is None:
        seen = _enlarged(seen, close["logits"].shape)
        for name in seen.keys() - {"slope"}:
            close[name] = close_up.combine(seen[name], close[name], model.close_up)
    return {name: close[name] for name in seen}


def _calibrated(maps: Maps, model: DeepModel) -> Maps:
    scale, shift = np.float32(-model.sigmoid.a), np.float32(model.sigmoid.b)
    return {name: scale * values - shift * (name != "slope") for name, values in maps.items()}


def _enlarged(maps: Maps, shape: tuple[int, ...]) -> Maps:
    """The slope stays as it is, since its size tells how much detail the network saw."""
    return maps | {
        name: cv2.resize(maps[name], shape[::-1], interpolation=cv2.INTER_CUBIC)
        for name in maps.keys() - {"slope"}
    }


def _maps(outputs: Maps) -> Maps:
    return {name: outputs[name][..., 0] for name in MAPS if name in outputs}


def analyse(photo: Photo, model: DeepModel) -> Work[DeepAnalysis]:
    analysis = yield from run(photo, model)
    if model.site:
        offsets = site.offsets(analysis.looks, analysis.colours, analysis.logits, model.site)
    elif old := model.correction:
        kernel = spreading.similarity(analysis.features, old.supports, CORRECTION_SIGMA)
        offsets = (kernel @ old.alphas.astype(np.float32)).reshape(analysis.features.shape[:2])
        offsets = resize(offsets, analysis.copy.shape)
    else:
        return analysis
    removable = None if analysis.removable is None else analysis.removable + offsets
    return replace(analysis, logits=analysis.logits + offsets, removable=removable)
