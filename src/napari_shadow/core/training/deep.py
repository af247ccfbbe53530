"""Adapting the detector `deep` to a site: the network stays, and its kernel stage is fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_shadow.core.backend import Device
from napari_shadow.core.detection import deep, site
from napari_shadow.core.detection.site import Places
from napari_shadow.core.detection.strokes import painted_marks
from napari_shadow.core.learning.offsets import fit_offsets
from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.model import DeepModel, Site
from napari_shadow.core.photo import coverage, resize
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.core.training.examples import (
    Example,
    TrainingSettings,
    require_both_classes,
    weighted_sample,
)

PLACES, FEWEST_PLACES = 12_000, 50  # over all photos, and in each
SUPPORTS = 256
# What each photo's loss counts, against the penalty that keeps the network's own answer.
MASK_WEIGHT = 300.0
# Dabs lie on the network's worst errors, so alone they would teach it to reverse itself. The mask
# that they led to shows what it gets right, and is believed more firmly than it is predicted.
CORRECTED_WEIGHT, FIRMNESS = 30.0, 3.0
# The dabs' own weight: where they changed none of the mask, and where they changed all of it.
DABS_WEIGHTS = (4.0, 60.0)
LIKENESS = 0.5  # less than in the mask, since the fit itself carries dabs to like places
RAREST = 0.05  # a smaller share of a photo is weighed as if it were this large
LEAST_HUE = 0.03  # of the colours' main variance; a rarer hue is not magnified further


class Lesson(NamedTuple):
    looks: np.ndarray
    colours: np.ndarray
    logits: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def _lesson(
    example: Example, analysis: deep.DeepAnalysis, count: int, rng: np.random.Generator
) -> Lesson:
    colours = analysis.colours
    grid = colours.shape[0], colours.shape[1]
    visible = coverage(analysis.copy.valid, grid).ravel() > 0.5
    logits = resize(analysis.logits, grid).ravel()
    if (strokes := example.strokes) is None:
        shaded, known = (shares.ravel() for shares in example.labels(grid))
        rows = rng.permutation(np.flatnonzero(visible & (known > 0)))[:count]
        targets, weights = shaded[rows] / known[rows], _evenly(MASK_WEIGHT, rows)
    else:
        anywhere = rng.permutation(np.flatnonzero(visible))[:count]
        middle = logit(analysis.threshold)
        corrected = resize(analysis.learn_from(strokes, LIKENESS), grid).ravel()[anywhere]
        marks = painted_marks(strokes, np.arange(visible.size).reshape(grid)) * visible
        dabbed = rng.permutation(np.flatnonzero(marks))[:count]
        before, after = logits[anywhere] > middle, corrected > middle
        change = (before != after).sum() / ((before | after).sum() + 1e-9)
        rows = np.r_[anywhere, dabbed]
        believed = expit(FIRMNESS * (corrected - middle) + middle)
        targets = np.r_[believed, marks[dabbed] > 0]
        weights = np.r_[
            _evenly(CORRECTED_WEIGHT, anywhere) * _balance(believed > 0.5),
            _evenly(float(np.interp(change, (0, 1), DABS_WEIGHTS)), dabbed),
        ]
    looks = _sampled(analysis.looks, rows, grid)
    return Lesson(
        looks, colours.reshape(-1, 3)[rows], logits[rows], targets, example.weight * weights
    )


def _evenly(total: float, rows: np.ndarray) -> np.ndarray:
    return np.full(len(rows), total / max(len(rows), 1))


def _balance(is_shade: np.ndarray) -> np.ndarray:
    """Factors that make shade and light count equally, or a few dabs could outvote the rarer."""
    share = np.clip(is_shade.sum() / max(len(is_shade), 1), RAREST, 1 - RAREST)
    return 0.5 / np.where(is_shade, share, 1 - share)


def _sampled(image: np.ndarray, rows: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """As enlarging `image` to `grid` and taking those places, which would take far more memory."""
    result = np.zeros((len(rows), image.shape[2]), np.float32)
    sides = np.array(image.shape[:2])[:, None]
    at = (np.stack(np.divmod(rows, grid[1])) + 0.5) * sides / np.array(grid)[:, None] - 0.5
    fraction, corner = np.modf(at.clip(0, sides - 1))
    for step in np.ndindex(2, 2):
        offset = np.array(step)[:, None]
        y, x = np.minimum(corner.astype(int) + offset, sides - 1)
        result += np.where(offset, fraction, 1 - fraction).prod(axis=0)[:, None] * image[y, x]
    return result


def _whitening(colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(np.cov(colours.T, aweights=weights))
    return (axes / np.sqrt(variances + LEAST_HUE * variances.max() + 1e-6)).astype(np.float32)


def _fit(lesson: Lesson, rng: np.random.Generator) -> Site:
    places = Places(lesson.looks, lesson.colours, lesson.logits)
    # Supports go where the network errs, since elsewhere there is little to correct.
    errors = np.abs(expit(places.logits) - lesson.targets)
    supports = places.take(weighted_sample((errors + 0.1) * lesson.weights, SUPPORTS, rng))
    blank = Site(
        supports.looks,
        supports.colours,
        np.zeros(len(supports.looks), np.float32),
        float(places.looks.var(axis=0).sum()) + 1e-6,
        _whitening(places.colours, lesson.weights),
    )
    design = np.hstack([site.kernel(places, blank), site.linear_terms(places.logits)])
    gram = np.eye(design.shape[1])
    gram[:-2, :-2] = site.kernel(supports, blank)
    alphas = fit_offsets(design, gram, places.logits, lesson.targets, lesson.weights)
    gain, bias = map(float, alphas[-2:] / (site.LOGIT_UNIT, 1))
    return replace(blank, alphas=alphas[:-2], gain=gain, bias=bias)


def train(
    examples: Sequence[Example], settings: TrainingSettings, device: Device, base: DeepModel
) -> Work[dict[str, object]]:
    rng, lessons = np.random.default_rng(settings.seed), []
    for done, example in enumerate(examples):
        span = 0.8 * done / len(examples), 0.8 * (done + 1) / len(examples)
        analysis = yield from as_subtask(
            deep.run(example.photo.on(device), base), *span, "Looking at the photos"
        )
        lessons.append(_lesson(example, analysis, max(FEWEST_PLACES, PLACES // len(examples)), rng))
    lesson = Lesson(*map(np.concatenate, zip(*lessons, strict=True)))
    require_both_classes(lesson.targets)
    yield Progress("Fitting the last stage", 0.8)
    return {"deep": replace(base, correction=None, site=_fit(lesson, rng))}
