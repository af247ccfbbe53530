"""The detector `chromaticity`: Lu and Drew's MRF on illuminant discontinuities."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from napari_shadow.core.backend import CPU, Device
from napari_shadow.core.chromaticity import edges, energy, space, votes
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import LIT, SHADOW, as_strokes
from napari_shadow.core.model import FORMS
from napari_shadow.core.mrf.cuts import minimise
from napari_shadow.core.mrf.energy import Energy
from napari_shadow.core.mrf.gibbs import anneal
from napari_shadow.core.photo import Photo, coverage, resize, shape_for_area, working_copy
from napari_shadow.core.progress import Progress, Work, finish
from napari_shadow.core.tiling import Window, assemble
from napari_shadow.core.upsampling import GuidedField, brightness, snap_to_edges

WORKING_AREA = 256 * 192
SOLVERS = ("cut", "gibbs")
CERTAIN = 100.0
LEAST_COLOUR = 1.5 / 255  # between a pixel's channels; a grey JPEG saved as RGB has less


@dataclass(frozen=True)
class Settings:
    """`angle` (degrees), `weight` (w) and `beta` are estimated from the photo where None."""

    angle: float | None = None
    weight: float | None = None
    beta: float | None = None
    form: str = "extended"
    solver: str = "cut"
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {"angle": (-360, 360), "weight": (0, 1), "beta": (0, 100), "seed": (0, math.inf)}
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
                raise ShadowError(
                    f"The {name} must be a number from {low} to {high}, not {value!r}."
                )
        for name, choices in (("form", FORMS), ("solver", SOLVERS)):
            if getattr(self, name) not in choices:
                raise ShadowError(f"The {name} must be {' or '.join(choices)}.")


@dataclass(frozen=True)
class Measurements:
    """The stages that no setting changes."""

    guide: np.ndarray
    filtered: edges.Filtered
    scatter: space.Scatter
    edges: edges.Edges


@dataclass(frozen=True)
class ChromaticityAnalysis:
    measured: Measurements
    settings: Settings
    angle: float
    weight: float
    beta: float
    discontinuity: np.ndarray
    device: Device
    labels: np.ndarray | None = None
    threshold: float = 0.35  # half the light is gone a third of the way down the edge, in logs

    def label(self, strokes: np.ndarray | None = None) -> Work[np.ndarray]:
        filtered, found, shape = (
            self.measured.filtered,
            self.measured.edges,
            self.measured.guide.shape,
        )
        bias = np.zeros(shape)
        if self.settings.form == "extended":
            bias = votes.shadow_cost(filtered, found, self.discontinuity, self.angle, self.beta)
        if strokes is not None:
            lit, shadow = (coverage(strokes == mark, shape) for mark in (LIT, SHADOW))
            bias = bias + CERTAIN * np.sign(lit - shadow)
        total = energy.build_energy(shape, found, self.discontinuity, self.beta, bias)
        if self.settings.solver == "cut":
            labels = minimise(total).reshape(shape)
        else:
            labels = yield from self._sample(total)
        if self.settings.form == "paper":
            return labels
        return votes.drop_objects(labels, found, self.angle, painted=bias < -CERTAIN / 2)

    def _sample(self, total: Energy) -> Work[np.ndarray]:
        level = self.measured.filtered.level
        # From a random start the chain freezes into patches, so it starts from the darker pixels.
        start = level < level.mean() - level.std() / 2
        sampled = yield from anneal(total, start, int(self.settings.seed), self.device)
        return sampled & (total(sampled.ravel()) < total(np.zeros(sampled.size, bool)))

    def probability(self, strokes: np.ndarray | None) -> GuidedField:
        labels = (
            finish(self.label(strokes))
            if strokes is not None or self.labels is None
            else self.labels
        )
        return snap_to_edges(labels.astype(np.float32), self.measured.guide, 2, 0.05)

    def discontinuity_map(self, shape: tuple[int, int]) -> np.ndarray:
        """The largest D of each pixel's pairs."""
        small = np.zeros(self.measured.guide.shape, np.float32)
        pixels = edges.grid_pairs(small.shape)[self.measured.edges.index]
        np.maximum.at(small.ravel(), pixels, self.discontinuity[:, None].astype(np.float32))
        return resize(small, shape)


def _is_grey(colours: np.ndarray) -> bool:
    """A blank picture does not count: it has no shadow, which is an answer."""
    if not colours.size or np.ptp(colours) <= LEAST_COLOUR:
        return False
    return bool(np.abs(colours - colours[:, 1:2]).max() < LEAST_COLOUR)


def measure(photo: Photo, *, may_be_grey: bool = False) -> Work[Measurements]:
    """`may_be_grey` is for a part of a colour picture, whose angle is known from the rest."""
    yield Progress("Filtering", 0)
    copy = working_copy(photo, shape_for_area(photo.shape, WORKING_AREA))
    if photo.pixels.shape[2] == 1 or (not may_be_grey and _is_grey(copy.rgb[copy.valid])):
        raise ShadowError("The detector chromaticity needs colour, and this photo is greyscale.")
    filtered = edges.mean_shift_filter(copy)
    yield Progress("Finding the illuminant direction", 0.5)
    scatter = space.sample_scatter(filtered.rgb, filtered.usable)
    return Measurements(brightness(copy.rgb), filtered, scatter, edges.find_edges(filtered))


def solve(measured: Measurements, settings: Settings, device: Device) -> Work[ChromaticityAnalysis]:
    angle, weight, beta = settings.angle, settings.weight, settings.beta
    angle = measured.scatter.best_angle() if angle is None else angle
    weight = energy.estimate_weight(measured.edges, angle) if weight is None else weight
    discontinuity = measured.edges.discontinuity(angle, weight, settings.form)
    beta = energy.estimate_beta(discontinuity) if beta is None else beta
    analysis = ChromaticityAnalysis(measured, settings, angle, weight, beta, discontinuity, device)
    return replace(analysis, labels=(yield from analysis.label()))


def calibrate(photo: Photo, patches: Any) -> float:
    """The illuminant direction from patches of one surface, marked 1 in shade and 2 in light."""
    marks = as_strokes(patches, photo.shape)
    shaded, lit = (photo.decode(photo.pixels[marks == mark]) for mark in (SHADOW, LIT))
    return space.calibrate(shaded, lit)


def invariant_image(photo: Photo, angle: float) -> np.ndarray:
    def on_window(window: Window) -> np.ndarray:
        return space.invariant(space.log_chromaticity(photo.decode(photo.pixels[window])), angle)

    return assemble(photo.on(CPU), on_window)


def analyse(
    photo: Photo, _model: None, patches: Any = None, **options: Any
) -> Work[ChromaticityAnalysis]:
    settings = Settings(**options)
    if patches is not None and settings.angle is not None:
        raise ShadowError("Give an angle or patches to calibrate on, not both.")
    measured = yield from measure(photo, may_be_grey=settings.angle is not None)
    if patches is not None:
        settings = replace(settings, angle=calibrate(photo, patches))
    return (yield from solve(measured, settings, photo.device))
