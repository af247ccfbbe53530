"""Training the lit-neighbour SVM (section 5.2) from photos with a shadow-free twin."""

from collections.abc import Sequence

import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.backend import Device
from napari_shadow.core.learning.kernels import BaseKernel, KernelClassifier, unit_scales
from napari_shadow.core.learning.platt import fit_sigmoid
from napari_shadow.core.model import RelightModel
from napari_shadow.core.photo import Photo, working_copy
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.removal import transfer
from napari_shadow.core.training.examples import Example, TrainingSettings, weighted_sample

PAIRS = 4000
FOLDS = 5
COSTS = (0.5, 2.0, 8.0, 32.0)
GAMMAS = (0.03, 0.1, 0.3)
# A neighbour is right if relighting from it leaves less CIELAB error than both of these.
LARGEST_ERROR = 9.0
LARGEST_ERROR_SHARE = 0.35


def label_pairs(scene: transfer.Scene, pairs: np.ndarray, free: Photo) -> np.ndarray:
    """Whether relighting each dark region from its neighbour comes close to the truth."""
    lab = colour.to_lab(working_copy(free, scene.core.shape).rgb)
    truth = transfer.lab_quantiles(scene.regions, lab, scene.core).mean(axis=2)
    seen = scene.appearance.quantiles.mean(axis=2)
    dark, lit = pairs.T
    truth += np.median((seen - truth)[~scene.shadow], axis=0)  # the two shots' exposures drift
    relit = transfer.relight(scene.appearance[dark], scene.appearance[lit]).quantiles.mean(axis=2)
    before, after = (np.abs(lab - truth[dark]).sum(axis=1) for lab in (seen[dark], relit))
    return after < np.minimum(LARGEST_ERROR, LARGEST_ERROR_SHARE * before)


def fit_relight(
    examples: Sequence[Example], codebook: np.ndarray, settings: TrainingSettings, device: Device
) -> Work[RelightModel | None]:
    """None if the examples hold too few pairs of each kind."""
    rng = np.random.default_rng(settings.seed)
    columns = []
    for done, example in enumerate(examples):
        yield Progress("Pairing regions", 0.7 * done / len(examples))
        if example.free is None:
            continue
        scenes = transfer.analyse_scenes(example.photo, example.mask, settings.form, device)
        scene = scenes[done % len(scenes)]
        known = scene.regions.means(example.labels(scene.core.shape)[1]) > 0.5
        pairs, borders = scene.pairs_between(scene.shadow & known, ~scene.shadow & known)
        if len(pairs):
            areas = scene.regions.areas
            vectors = transfer.neighbour_features(scene.appearance, pairs, areas, codebook)
            weights = borders * np.sqrt(areas[pairs].min(axis=1))
            columns.append((vectors, label_pairs(scene, pairs, example.free), weights))
    if not columns:
        return None
    vectors, positive, weights = map(np.concatenate, zip(*columns, strict=True))
    rows = weighted_sample(weights, PAIRS, rng)
    if min(positive[rows].sum(), (~positive[rows]).sum()) < FOLDS:
        return None
    classifier = yield from fit_svm(vectors[rows], positive[rows])
    return RelightModel(settings.form, codebook, classifier)


def fit_svm(vectors: np.ndarray, positive: np.ndarray) -> Work[KernelClassifier]:
    """An RBF SVM by grid search. Folds are not shuffled, so a photo's pairs stay together."""
    from sklearn.model_selection import cross_val_predict
    from sklearn.svm import SVC

    scales = unit_scales(vectors)
    vectors = vectors * scales
    grid = [SVC(C=cost, gamma=gamma) for cost in COSTS for gamma in GAMMAS]
    scores = []
    for done, svm in enumerate(grid):
        yield Progress("Fitting the lit-neighbour SVM", 0.7 + 0.3 * done / len(grid))
        scores.append(
            cross_val_predict(svm, vectors, positive, cv=FOLDS, method="decision_function")
        )
    best = int(np.argmax([((s > 0) == positive).mean() for s in scores]))
    svm = grid[best].fit(vectors, positive)
    return KernelClassifier(
        (BaseKernel("pair", "euclidean", 1.0, 1 / svm.gamma),),
        {"pair": scales},
        {"pair": svm.support_vectors_.astype(np.float32)},
        svm.dual_coef_[0].astype(np.float32),
        float(svm.intercept_[0]),
        fit_sigmoid(scores[best], positive),
    )
