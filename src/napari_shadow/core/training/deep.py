"""Adapting the detector `deep` to a site: the network stays, and its kernel stage is fitted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_shadow.core.backend import Device
from napari_shadow.core.detection import deep
from napari_shadow.core.learning.offsets import fit_offsets
from napari_shadow.core.learning.platt import expit
from napari_shadow.core.model import Correction, DeepModel
from napari_shadow.core.photo import coverage, resize
from napari_shadow.core.progress import Progress, Work, portion
from napari_shadow.core.training.examples import (
    Example,
    TrainingSettings,
    require_both_classes,
    weighted_sample,
)

CELLS = 30_000  # over all photos
# The fit sees the logits shrunk, so that it learns the site from all pixels, not from errors alone.
DOUBT = 0.6
SUPPORTS = 600
PHOTO_WEIGHT = 700.0  # what one photo's loss counts, against the penalty that keeps the base model


def train(
    examples: Sequence[Example], settings: TrainingSettings, device: Device, base: DeepModel
) -> Work[dict[str, object]]:
    rng = np.random.default_rng(settings.seed)
    columns = []
    for done, example in enumerate(examples):
        span = 0.8 * done / len(examples), 0.8 * (done + 1) / len(examples)
        analysis = yield from portion(
            deep.run(example.photo.on(device), base), *span, "Looking at the photos"
        )
        grid = analysis.features.shape[0], analysis.features.shape[1]
        shadow, known = (shares.ravel() for shares in example.labels(grid))
        visible = coverage(analysis.copy.valid, grid).ravel() > 0.5
        cells = rng.permutation(np.flatnonzero(visible & (known > 0)))[
            : max(50, CELLS // len(examples))
        ]
        columns.append(
            (
                analysis.features.reshape(known.size, -1)[cells],
                resize(analysis.logits, grid).ravel()[cells],
                shadow[cells] / known[cells],
                np.full(len(cells), example.weight * PHOTO_WEIGHT / max(len(cells), 1)),
            )
        )
    features, logits, targets, weights = map(np.concatenate, zip(*columns, strict=True))
    require_both_classes(targets)
    yield Progress("Fitting the last stage", 0.8)
    # Supports go where the network errs, since elsewhere there is nothing to correct.
    rows = weighted_sample(np.abs(expit(logits) - targets) + 0.03, SUPPORTS, rng)
    supports = features[rows].astype(np.float16)
    design, gram = (deep.similarity(x, supports, deep.SITE_SIGMA) for x in (features, supports))
    alphas = fit_offsets(design, gram, DOUBT * logits, targets, weights)
    return {"deep": replace(base, correction=Correction(supports, alphas))}
