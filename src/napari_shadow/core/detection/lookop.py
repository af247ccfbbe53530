"""LooKOP (Vicente, Hoai and Samaras, 2018): the region classifier, and its MRF (section 4)."""

from dataclasses import dataclass, replace

import numpy as np

from napari_shadow.core.backend import CPU, Device
from napari_shadow.core.detection.strokes import choose_supports, painted_marks, stroke_offsets
from napari_shadow.core.learning.distances import paired_distances
from napari_shadow.core.learning.kernels import kernel_matrix, paired_kernel, scaled
from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.model import LookopModel
from napari_shadow.core.mrf.cuts import minimise
from napari_shadow.core.mrf.energy import Energy
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.regions.features import RegionFeatures, describe, select
from napari_shadow.core.regions.segmentation import Segmentation, segment
from napari_shadow.core.upsampling import GuidedField, brightness, snap_to_edges

AFFINITY_THRESHOLD = 0.5  # of equation 11
# Smoothing across a shadow's edge costs more than failing to smooth elsewhere, so the odds of an
# edge count this many times. From 3 to 20 did about equally well on training photos.
EDGE_CAUTION = 7.0
CERTAIN = 1000.0  # a painted region's unary term outweighs its pairwise ones
STROKE_POWER = 4
STROKE_TRUST = 30.0
FEATURELESS = 1.0  # standard deviation of L*
REFINEMENT_RADIUS = 4
REFINEMENT_NOISE = 0.1
DIFFERENT_LABELS = np.array([[0.0, 1], [1, 0]])
EQUAL_LABELS = 1 - DIFFERENT_LABELS
NOT_DARKER_IN_SHADOW = np.array([[1.0, 1], [0, 1]])


@dataclass(frozen=True)
class PairTerms:
    affinity: np.ndarray  # how alike each pair of neighbours is, from 0 to 1
    disparity: np.ndarray  # Pᵈ(1 | Rᵢ, Rⱼ), or 0


def colour_ratios(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean of the RGB ratios, and red's and green's relative to blue's."""
    red, green, blue = ((first + 0.01) / (second + 0.01)).T
    return np.stack([(red + green + blue) / 3, red / blue, green / blue], axis=1)


def disparity_features(features: RegionFeatures) -> np.ndarray:
    """Section 4.3, for each pair of neighbours."""
    dark, bright = features.pairs.T
    distances = [
        paired_distances(metric, features.parts[part][dark], features.parts[part][bright])
        for part, metric in (("texture", "chi2"), ("L", "emd"), ("a", "emd"), ("b", "emd"))
    ]
    ratios = colour_ratios(features.colours[dark], features.colours[bright])
    return np.column_stack([*distances, ratios]).astype(np.float32)


def affinities(similarity: np.ndarray, edge: np.ndarray, floor: float | None) -> np.ndarray:
    """Equation 11 from K(Rᵢ, Rⱼ) and Pᵈ; as printed if there is no `floor`.

    The LSSVM's bias absorbs any constant in the kernel, so the search cannot see one, and a wide
    base kernel is nearly a constant. It can lift every pair above the printed threshold, and then a
    whole photo takes one label. So similarity counts from the kernel's floor. Shade and light on
    one material are alike in much that the kernel measures, so a likely edge cancels it.
    """
    if floor is None:
        return similarity * (similarity > AFFINITY_THRESHOLD)
    no_edge = (1 - edge) / (1 - edge + EDGE_CAUTION * edge)
    return np.maximum(similarity - floor, 0) / (1 - floor) * no_edge


def pair_terms(features: RegionFeatures, model: LookopModel, device: Device) -> PairTerms:
    parts = scaled(features.parts, model.classifier.scales)
    similarity = paired_kernel(model.classifier.kernel, parts, features.pairs)
    edge = np.zeros(len(similarity))
    if model.disparity:
        edge = model.disparity.probabilities({"pair": disparity_features(features)}, device)
    return PairTerms(affinities(similarity, edge, model.affinity_floor), edge * (edge > 0.5))


def build_energy(
    features: RegionFeatures, probability: np.ndarray, terms: PairTerms, model: LookopModel
) -> Energy:
    """Equations 10 to 12."""
    unaries = -features.areas[:, None] * np.stack([1 - probability, probability], axis=1)
    pair_areas = np.sqrt(features.areas[features.pairs].prod(axis=1))
    # Equation 12 as printed is also content with shadow on the brighter side of an edge.
    as_printed = model.form == "paper" and model.affinity_floor is None
    penalised = EQUAL_LABELS if as_printed else NOT_DARKER_IN_SHADOW
    tables = np.multiply.outer(model.affinity_weight * terms.affinity, DIFFERENT_LABELS)
    tables += np.multiply.outer(model.disparity_weight * terms.disparity, penalised)
    return Energy(unaries, features.pairs, tables * pair_areas[:, None, None])


def label_regions(
    features: RegionFeatures, probability: np.ndarray, terms: PairTerms, model: LookopModel
) -> np.ndarray:
    return minimise(build_energy(features, probability, terms, model), start=probability > 0.5)


@dataclass(frozen=True)
class LookopAnalysis:
    model: LookopModel
    segmentation: Segmentation
    features: RegionFeatures
    region_probability: np.ndarray
    terms: PairTerms | None  # None without the MRF
    threshold: float = 0.5

    def probability(self, strokes: np.ndarray | None) -> GuidedField:
        regions, values = self.segmentation.regions, self.region_probability
        marks = (
            np.zeros(regions.count) if strokes is None else painted_marks(strokes, regions.labels)
        )
        if marks.any():
            values = self._learn_from(marks)
        if self.terms:
            labels = label_regions(self.features, values + CERTAIN * marks, self.terms, self.model)
            # A region that the MRF overrules ends just across the threshold.
            values = np.where(labels, np.maximum(values, 0.6), np.minimum(values, 0.4))
        values = np.clip(values + marks, 0, 1).astype(np.float32)
        guide = brightness(self.segmentation.copy.rgb)
        return snap_to_edges(values[regions.labels], guide, REFINEMENT_RADIUS, REFINEMENT_NOISE)

    def _learn_from(self, marks: np.ndarray) -> np.ndarray:
        classifier = self.model.classifier
        logits = logit(np.clip(self.region_probability, 1e-4, 1 - 1e-4))
        parts, rows = scaled(self.features.parts, classifier.scales), choose_supports(marks, logits)
        # A sum of kernels calls everything a little alike; its power keeps only the close matches.
        kernel = kernel_matrix(classifier.kernel, parts, select(parts, rows), CPU) ** STROKE_POWER
        return expit(logits + stroke_offsets(kernel, rows, marks, logits, STROKE_TRUST))


def analyse(photo: Photo, model: LookopModel) -> Work[LookopAnalysis]:
    yield Progress("Finding regions", 0)
    segmentation = segment(photo, model.segmentation)
    yield Progress("Measuring colour and texture", 0.3)
    features = describe(segmentation, model.textons, photo.device)
    yield Progress("Classifying regions", 0.8)
    probability = model.classifier.probabilities(features.parts, photo.device)
    # A shadow is darker than something. A featureless photo has nothing to be darker than.
    valid = segmentation.copy.valid
    if not valid.any() or segmentation.lab[..., 0][valid].std() < FEATURELESS:
        probability = np.zeros_like(probability)
    return LookopAnalysis(model, segmentation, features.on_host(), probability, None)


def analyse_with_mrf(photo: Photo, model: LookopModel) -> Work[LookopAnalysis]:
    analysis = yield from analyse(photo, model)
    return replace(analysis, terms=pair_terms(analysis.features, model, photo.device))
