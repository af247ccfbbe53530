"""Training LooKOP: the kernel, the region classifier, the disparity classifier, the MRF."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from napari_shadow.core.backend import Device
from napari_shadow.core.detection import lookop
from napari_shadow.core.learning import lssvm
from napari_shadow.core.learning.kernels import (
    Kernel,
    KernelClassifier,
    Parts,
    kernel_matrix,
    paired_kernel,
    scaled,
    unit_scales,
)
from napari_shadow.core.learning.low_rank import solve_low_rank
from napari_shadow.core.learning.platt import fit_sigmoid
from napari_shadow.core.learning.search import Judge, Trial, search_kernel
from napari_shadow.core.model import LookopModel
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.core.regions.features import RegionFeatures, concatenate, describe, select
from napari_shadow.core.regions.segmentation import SegmentationSettings, segment
from napari_shadow.core.training.examples import (
    Example,
    TrainingSettings,
    balanced_sample,
    learn_codebook,
    photo_folds,
    require_both_classes,
    weighted_sample,
)
from napari_shadow.core.training.neighbours import fit_relight
from napari_shadow.core.training.variants import make_variant, variant_count

PAPER_METRICS = {"L": "emd", "a": "emd", "b": "emd", "texture": "chi2"}
METRICS = {
    "paper": PAPER_METRICS,
    "extended": PAPER_METRICS | {"relative": "emd", "context": "euclidean"},
}
# The paper gives no λ. Its form did best with 10 on scenes left out of training. The extended form
# uses its λ only in the search, and chooses the final one from LOW_RANK_RIDGES.
RIDGES = {"paper": 10.0, "extended": 1.0}
DISPARITY_RIDGE = 1.0
LOW_RANK_RIDGES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
LANDMARKS = 1500
FOLDS = 4
DISPARITY_PAIRS = 1500
# More affinity than this gains a little on most photos, and loses whole soft shadows on a few.
MRF_WEIGHTS = tuple(product((0.06, 0.12, 0.25), (0.0, 0.25, 0.5, 1.0)))
STANDARD_ERRORS = 2.0  # by which other weights must beat the first, and weakest
MRF_PHOTOS = 400
FLOOR_PAIRS = 4000  # enough to know the mean to about 0.003
HIGHEST_FLOOR = 0.99  # affinities are divided by what lies above it


@dataclass(frozen=True)
class LabelledRegions:
    photo: int  # shared by a photo and its variants
    features: RegionFeatures
    shares: np.ndarray  # how much of each region is shadow; 0.5 if it has no label
    weights: np.ndarray  # each region's share of its photo, times the photo's weight


@dataclass(frozen=True)
class RegionTable:
    """The regions of all photos. Shadow and lit pixels weigh the same in total, as in the BER."""

    parts: Parts
    scales: Parts
    photos: np.ndarray
    shadow: np.ndarray
    lit: np.ndarray
    labelled: np.ndarray

    @property
    def positive(self) -> np.ndarray:
        return self.shadow > self.lit

    @property
    def weights(self) -> np.ndarray:
        return self.shadow + self.lit


def label_photos(
    examples: Sequence[Example], codebook: np.ndarray, settings: TrainingSettings, device: Device
) -> Work[list[LabelledRegions]]:
    rng = np.random.default_rng(settings.seed)
    variants = variant_count(len(examples)) if settings.form == "extended" else 0
    photos = []
    for index, example in enumerate(examples):
        yield Progress("Measuring regions", index / len(examples))
        for shown in [example, *(make_variant(example, rng) for _ in range(variants))]:
            segmentation = segment(shown.photo, SegmentationSettings())
            regions, features = (
                segmentation.regions,
                describe(segmentation, codebook, device).on_host(),
            )
            shadow, known = map(regions.means, shown.labels(segmentation.copy.shape))
            labelled = regions.areas * np.maximum(known, 1e-9)
            shares = np.where(known > 0, shadow / np.maximum(known, 1e-9), 0.5)
            weights = shown.weight * labelled / max(labelled.sum(), 1)
            photos.append(LabelledRegions(index, features, shares, weights))
    return photos


def tabulate(photos: list[LabelledRegions], form: str) -> RegionTable:
    shares = np.concatenate([photo.shares for photo in photos])
    weights = np.concatenate([photo.weights for photo in photos])
    require_both_classes(shares)
    parts = concatenate([{p: photo.features.parts[p] for p in METRICS[form]} for photo in photos])
    scales = {"context": unit_scales(parts["context"])} if "context" in parts else {}
    numbers = np.repeat([p.photo for p in photos], [len(p.shares) for p in photos])
    shadow, lit = (w * (len(w) / 2 / w.sum()) for w in (weights * shares, weights * (1 - shares)))
    return RegionTable(scaled(parts, scales), scales, numbers, shadow, lit, shares != 0.5)


def search(
    table: RegionTable, metrics: dict[str, str], settings: TrainingSettings, device: Device
) -> Work[tuple[np.ndarray, list[Trial]]]:
    """The rows that the search used, and its best kernel after each step."""
    rng = np.random.default_rng(settings.seed)
    rows = balanced_sample(table.weights * table.labelled, table.positive, settings.regions, rng)
    groups = table.photos[rows]
    by_photo = settings.form == "extended" and len(np.unique(groups)) >= FOLDS
    judge = Judge(
        select(table.parts, rows),
        metrics,
        table.positive[rows],
        groups if by_photo else None,
        RIDGES[settings.form],
        device,
        exact=settings.is_exact,
    )
    return rows, (yield from search_kernel(judge, settings.steps, rng, settings.enough))


def fit_exact(
    kernel: Kernel, parts: Parts, scales: Parts, positive: np.ndarray, ridge: float, device: Device
) -> KernelClassifier:
    """The paper's LSSVM, with Platt scaling of its leave-one-out scores."""
    matrix = kernel_matrix(kernel, parts, parts, device)
    solution = lssvm.solve(lssvm.invert(matrix, ridge), np.where(positive, 1.0, -1.0))
    sigmoid = fit_sigmoid(solution.left_out, positive)
    return KernelClassifier(kernel, scales, parts, solution.alphas, solution.bias, sigmoid)


def fit_all_regions(
    kernel: Kernel, table: RegionTable, rng: np.random.Generator, device: Device
) -> Work[tuple[KernelClassifier, np.ndarray]]:
    """The area-weighted low-rank LSSVM, and each region's probability with its photo left out."""
    rows = weighted_sample(table.weights, LANDMARKS, rng)
    landmarks = {n: v.astype(np.float16) for n, v in select(table.parts, rows).items()}
    few_photos = table.photos.max() + 1 < FOLDS
    folds = np.arange(len(table.photos)) % FOLDS if few_photos else photo_folds(table.photos, FOLDS)
    targets = (table.shadow - table.lit) / table.weights
    solution = yield from solve_low_rank(
        kernel, table.parts, landmarks, targets, table.weights, folds, LOW_RANK_RIDGES, device
    )
    # Each region counts once as shadow and once as lit, by its pixels of each.
    is_shadow = np.repeat([True, False], len(targets))
    weights = np.concatenate([table.shadow, table.lit])
    sigmoid = fit_sigmoid(np.tile(solution.left_out, 2), is_shadow, weights)
    fitted = KernelClassifier(
        kernel, table.scales, landmarks, solution.alphas, solution.bias, sigmoid
    )
    return fitted, sigmoid(solution.left_out)


def fit_disparity(
    photos: list[LabelledRegions], rng: np.random.Generator, device: Device
) -> Work[KernelClassifier | None]:
    """Section 4.3: is the darker of two neighbours shadow, and the brighter lit?"""
    shares = np.concatenate([p.shares[p.features.pairs] for p in photos])
    weights = np.concatenate([np.sqrt(p.weights[p.features.pairs].prod(axis=1)) for p in photos])
    positive = (shares[:, 0] > 0.5) & (shares[:, 1] <= 0.5)
    weights = weights * (shares != 0.5).all(axis=1)
    if min(np.count_nonzero(weights[side]) for side in (positive, ~positive)) < 5:
        return None
    rows = balanced_sample(weights, positive, DISPARITY_PAIRS, rng)
    vectors = np.concatenate([lookop.disparity_features(p.features) for p in photos])[rows]
    scales = {"pair": unit_scales(vectors)}
    parts = scaled({"pair": vectors}, scales)
    judge = Judge(
        parts, {"pair": "euclidean"}, positive[rows], None, DISPARITY_RIDGE, device, exact=True
    )
    work = search_kernel(judge, 24, rng)
    history = yield from as_subtask(work, 0, 1, "Fitting the disparity classifier")
    fitted = fit_exact(history[-1].kernel, parts, scales, positive[rows], DISPARITY_RIDGE, device)
    # Such pairs are rare, and the sample made them half: put the true odds back.
    log_odds = float(np.log(weights[positive].sum() / weights[~positive].sum()))
    return replace(fitted, sigmoid=replace(fitted.sigmoid, b=fitted.sigmoid.b - log_odds))


def tune_mrf(
    model: LookopModel,
    photos: list[LabelledRegions],
    table: RegionTable,
    left_out: np.ndarray,
    rng: np.random.Generator,
    device: Device,
) -> Work[LookopModel]:
    """Weigh the two pairwise terms, by the balanced error on photos left out."""
    models = [replace(model, affinity_weight=a, disparity_weight=d) for a, d in MRF_WEIGHTS]
    starts = np.cumsum([0, *(len(photo.shares) for photo in photos)])
    chosen = weighted_sample(np.add.reduceat(table.weights, starts[:-1]), MRF_PHOTOS, rng)
    errors = np.zeros((len(photos), len(models)))
    for done, index in enumerate(chosen):
        yield Progress("Weighing the MRF's terms", done / len(chosen))
        features, rows = photos[index].features, slice(starts[index], starts[index + 1])
        terms = lookop.pair_terms(features, model, device)
        for number, candidate in enumerate(models):
            labels = lookop.label_regions(features, left_out[rows], terms, candidate)
            wrong = np.where(labels, table.lit[rows], table.shadow[rows])
            errors[photos[index].photo, number] += wrong.sum()
    # A term flips whole regions, so a few photos can make it look good by chance.
    gains = errors[:, :1] - errors
    margins = STANDARD_ERRORS * np.sqrt((gains**2).sum(axis=0))
    return models[int(np.argmax(gains.sum(axis=0) - margins))]


def kernel_floor(kernel: Kernel, parts: Parts, rng: np.random.Generator) -> float:
    """The kernel's mean over random pairs of regions."""
    pairs = rng.integers(len(parts[kernel[0].part]), size=(FLOOR_PAIRS, 2))
    return min(float(paired_kernel(kernel, parts, pairs).mean()), HIGHEST_FLOOR)


def fit_lookop(
    photos: list[LabelledRegions], codebook: np.ndarray, settings: TrainingSettings, device: Device
) -> Work[LookopModel]:
    form, rng = settings.form, np.random.default_rng(settings.seed)
    table = tabulate(photos, form)
    rows, history = yield from as_subtask(search(table, METRICS[form], settings, device), 0, 0.7)
    kernel = history[-1].kernel
    disparity = yield from as_subtask(fit_disparity(photos, rng, device), 0.7, 0.72)
    parts, left_out = select(table.parts, rows), None
    if form == "paper":
        classifier = fit_exact(kernel, parts, {}, table.positive[rows], RIDGES[form], device)
    else:
        work = fit_all_regions(kernel, table, rng, device)
        classifier, left_out = yield from as_subtask(work, 0.72, 0.9)
    floor = kernel_floor(kernel, parts, rng)
    model = LookopModel(
        form, SegmentationSettings(), codebook, classifier, disparity, 1.0, 1.0, floor
    )
    if left_out is None:
        return model
    return (yield from as_subtask(tune_mrf(model, photos, table, left_out, rng, device), 0.9, 1))


def train(
    examples: Sequence[Example], settings: TrainingSettings, device: Device, _base: object = None
) -> Work[dict[str, object]]:
    """The model parts for LooKOP, and for `relight` if some examples have a shadow-free twin."""
    codebook = yield from as_subtask(learn_codebook(examples, settings.seed, device), 0, 0.05)
    photos = yield from as_subtask(label_photos(examples, codebook, settings, device), 0.05, 0.3)
    detector = yield from as_subtask(fit_lookop(photos, codebook, settings, device), 0.3, 0.9)
    remover = yield from as_subtask(fit_relight(examples, codebook, settings, device), 0.9, 1)
    return {"lookop": detector, "relight": remover}
