"""The LooKOP paper's steps on stock scikit-image, SciPy and scikit-learn calls, as a baseline.

It works at the same reduced size as the product and uses the same trained `paper` model. Those
libraries have no QPBO, so the product's is used.
"""

from typing import Any

import numpy as np
from scipy import ndimage, signal
from scipy.spatial.distance import cdist
from skimage import color, graph, measure, segmentation, transform
from sklearn.cluster import MeanShift
from sklearn.metrics import pairwise_distances_argmin
from sklearn.metrics.pairwise import additive_chi2_kernel

from napari_shadow.core.detection import lookop
from napari_shadow.core.learning.kernels import KernelClassifier
from napari_shadow.core.model import LookopModel
from napari_shadow.core.photo import shape_for_area
from napari_shadow.core.regions import features, textons
from napari_shadow.core.regions.segmentation import SPATIAL_BANDWIDTH, WORKING_AREA
from napari_shadow.core.upsampling import BLACK_LEVEL


def find_regions(rgb: np.ndarray, lab: np.ndarray, model: LookopModel) -> np.ndarray:
    superpixels = segmentation.slic(rgb, model.segmentation.superpixels, sigma=0.8)
    table = measure.regionprops_table(superpixels, lab, ["intensity_mean", "centroid"])
    reach = SPATIAL_BANDWIDTH * superpixels.size**0.5
    points = np.transpose([*table.values()]) / ([model.segmentation.bandwidth] * 3 + [reach] * 2)
    clusters = MeanShift(bandwidth=1, bin_seeding=True).fit_predict(points)
    return measure.label(clusters[superpixels - 1] + 1, connectivity=1) - 1


def find_textons(lightness: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    padded = np.pad((lightness - lightness.mean()) / lightness.std(), textons.RADIUS, "symmetric")
    responses = []
    for family in textons.filter_bank():
        *oriented, isotropic = (signal.fftconvolve(padded, each, "valid") for each in family)
        by_scale = np.abs(oriented).reshape(len(textons.SCALES), -1, *lightness.shape)
        responses += [*by_scale.max(axis=1), isotropic]
    vectors = textons.weber_normalise(np.array(responses))
    return pairwise_distances_argmin(vectors, codebook).reshape(lightness.shape)


def describe(rgb: np.ndarray, lab: np.ndarray, labels: np.ndarray, codebook: np.ndarray) -> Any:
    nearest = find_textons(lab[..., 0], codebook)
    regions = measure.regionprops(labels + 1, np.dstack([lab, nearest, rgb]))
    pixels = [region.image_intensity[region.image] for region in regions]
    limits = features.LAB_LIMITS | {"texture": (0, textons.TEXTONS)}
    parts = {
        name: np.array(
            [
                np.histogram(p[:, channel].clip(*span), features.PART_SIZES[name], span)[0] / len(p)
                for p in pixels
            ]
        )
        for channel, (name, span) in enumerate(limits.items())
    }
    colours = np.array([p[:, -3:].mean(axis=0) for p in pixels])
    edges = graph.RAG(labels, connectivity=1).edges
    pairs = np.array([sorted(pair, key=lambda region: colours[region].sum()) for pair in edges])
    areas = np.array([region.area for region in regions])
    return features.RegionFeatures(parts, colours, areas, pairs, np.ones(len(pairs)))


def distances(metric: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if metric == "emd":
        return cdist(first.cumsum(axis=1), second.cumsum(axis=1), "cityblock")
    if metric == "chi2":
        return -additive_chi2_kernel(first, second) / 2
    return cdist(first, second, "sqeuclidean")


def kernel(classifier: KernelClassifier, first: dict, second: dict) -> np.ndarray:
    return sum(
        base.weight
        * np.exp(
            -distances(base.metric, first[base.part], second[base.part].astype(float)) / base.sigma
        )
        for base in classifier.kernel
    )


def classify(classifier: KernelClassifier, parts: dict) -> np.ndarray:
    parts = {name: rows * classifier.scales.get(name, 1) for name, rows in parts.items()}
    scores = kernel(classifier, parts, classifier.supports) @ classifier.alphas + classifier.bias
    return classifier.sigmoid(scores)


def refine(values: np.ndarray, small: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """The guided filter, fitted at the working size and applied at the photo's."""

    def box(image: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(image, 2 * lookop.REFINEMENT_RADIUS + 1)

    guide, full_guide = (np.log(color.rgb2gray(image) + BLACK_LEVEL) for image in (small, photo))
    variance = box(guide * guide) - box(guide) ** 2 + lookop.REFINEMENT_NOISE**2
    slope = np.minimum((box(guide * values) - box(guide) * box(values)) / variance, 0)
    offset = box(values) - slope * box(guide)
    slope, offset = (transform.resize(box(each), full_guide.shape) for each in (slope, offset))
    return slope * full_guide + offset > 0.5


def detect(photo: np.ndarray, model: LookopModel) -> np.ndarray:
    rgb = transform.resize(photo, shape_for_area(photo.shape[:2], WORKING_AREA))
    lab = color.rgb2lab(rgb)
    labels = find_regions(rgb, lab, model)
    found = describe(rgb, lab, labels, model.textons)
    similarity = kernel(model.classifier, found.parts, found.parts)[tuple(found.pairs.T)]
    disparity = classify(model.disparity, {"pair": lookop.disparity_features(found)})
    affinity = lookop.affinities(similarity, disparity, model.affinity_floor)
    terms = lookop.PairTerms(affinity, disparity * (disparity > 0.5))
    shadow = lookop.label_regions(found, classify(model.classifier, found.parts), terms, model)
    return refine(shadow[labels].astype(float), rgb, photo)


def paper_left_out(xp: Any, matrix: Any, targets: Any, ridge: float) -> Any:
    """Equations 3 to 7 as printed, with `xp` as NumPy or CuPy.

    They need float64, since C squares the kernel's condition number.
    """
    count = len(targets)
    z = xp.concatenate([matrix, xp.ones((1, count))])
    c = z @ z.T
    c[:count, :count] += ridge * matrix
    m = xp.linalg.solve(c, z)
    leverage = xp.einsum("ij,ij->j", z, m)
    return targets + ((m @ targets) @ z - targets) / (1 - leverage)
