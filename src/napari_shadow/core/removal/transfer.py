"""Region relighting (section 5.1) and the features of the lit-neighbour classifier (5.2)."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core import backend, colour
from napari_shadow.core.backend import Device
from napari_shadow.core.detection.lookop import colour_ratios
from napari_shadow.core.learning.distances import paired_distances
from napari_shadow.core.photo import Photo, coverage
from napari_shadow.core.regions import textons
from napari_shadow.core.regions.features import texture_responses
from napari_shadow.core.regions.graph import Regions, build_regions, unit_mass
from napari_shadow.core.regions.segmentation import (
    Segmentation,
    SegmentationSettings,
    segment,
    segment_copy,
)

# The result swings with the regions' borders, so the extended form averages three segmentations.
SEGMENTATIONS = {
    "paper": (SegmentationSettings(120, 7.0),),
    "extended": tuple(SegmentationSettings(count, 7.0) for count in (70, 120, 200)),
}
# Quantiles hold what the paper's 50-bin histograms do, and match without leaving 50 grey levels.
LEVELS = 50
TEXTURE_SAMPLES = 96
PENUMBRA = {"paper": 0, "extended": 4}  # pixels beside the mask's edge that are no region's core


@dataclass(frozen=True)
class Appearance:
    """The core pixels of some regions."""

    quantiles: np.ndarray  # N x 3 x LEVELS, of L*, a* and b*
    responses: np.ndarray  # N x 8 x TEXTURE_SAMPLES, of the MR8 bank

    def __getitem__(self, rows: np.ndarray) -> Appearance:
        return Appearance(self.quantiles[rows], self.responses[rows])

    @property
    def medians(self) -> np.ndarray:
        return self.quantiles[..., LEVELS // 2 - 1 : LEVELS // 2 + 1].mean(axis=2)

    @property
    def colours(self) -> np.ndarray:
        """The sRGB of the mean colour."""
        return np.clip(colour.from_exact_lab(self.quantiles.mean(axis=2)), 0, 1)


@dataclass(frozen=True)
class Scene:
    """A photo's regions, split along a mask so that each is all shadow or all lit."""

    segmentation: Segmentation
    regions: Regions
    shadow: np.ndarray  # per region
    core: np.ndarray  # per pixel
    appearance: Appearance

    def pairs_between(self, dark: np.ndarray, lit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (dark, lit) neighbours among two sets of regions, and their borders' lengths."""
        pairs = np.concatenate([self.regions.pairs, self.regions.pairs[:, ::-1]])
        visible = (self.regions.areas[pairs] >= 1).all(axis=1)
        chosen = dark[pairs[:, 0]] & lit[pairs[:, 1]] & visible
        return pairs[chosen], np.tile(self.regions.borders, 2)[chosen]


def analyse_scenes(photo: Photo, mask: np.ndarray, form: str, device: Device) -> list[Scene]:
    first = segment(photo, SEGMENTATIONS[form][0])
    others = [segment_copy(first.copy, first.lab, s) for s in SEGMENTATIONS[form][1:]]
    inside = coverage(mask, first.copy.shape) > 0.5
    responses = backend.to_host(texture_responses(first, device))
    return [_split(s, inside, responses, PENUMBRA[form]) for s in (first, *others)]


def _split(
    segmentation: Segmentation, inside: np.ndarray, responses: np.ndarray, penumbra: int
) -> Scene:
    codes = segmentation.regions.labels * 2 + inside
    present = np.bincount(codes.ravel()) > 0
    regions = build_regions((np.cumsum(present) - 1)[codes], segmentation.copy.valid)
    core = _core_pixels(regions, inside, segmentation.copy.valid, penumbra)
    places = np.arange(core.size).reshape(core.shape)
    samples = region_quantiles(regions, places, core, TEXTURE_SAMPLES).astype(np.intp)
    y, x = (axis // textons.STRIDE for axis in np.divmod(samples, core.shape[1]))
    appearance = Appearance(
        lab_quantiles(regions, segmentation.lab, core), responses[:, y, x].transpose(1, 0, 2)
    )
    return Scene(segmentation, regions, np.flatnonzero(present) % 2 == 1, core, appearance)


def _near_a_change(labels: np.ndarray, radius: int) -> np.ndarray:
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, square) > 0


def _core_pixels(
    regions: Regions, inside: np.ndarray, valid: np.ndarray, penumbra: int
) -> np.ndarray:
    """Each region without its perimeter and the penumbra, or as much of that as leaves pixels."""
    interior = valid & ~_near_a_change(regions.labels, 1)
    core = interior & ~_near_a_change(inside, penumbra)
    for wider in (interior, valid, np.ones_like(valid)):
        starved = np.bincount(regions.labels[core], minlength=regions.count) == 0
        core |= wider & starved[regions.labels]
    return core


def region_quantiles(
    regions: Regions, values: np.ndarray, where: np.ndarray, levels: int
) -> np.ndarray:
    """Evenly spaced quantiles of each region's `values`, from one sort. NaN if it has none."""
    labels, low = regions.labels[where], float(values.min())
    span = np.ceil(float(values.max()) - low) + 1
    keys = np.append(np.sort(labels * span + (values[where] - low)), np.nan)
    counts = np.bincount(labels, minlength=regions.count)[:, None]
    ranks = np.cumsum(counts, axis=0) - counts + (counts * (np.arange(levels) + 0.5) // levels)
    found = keys[np.where(counts > 0, ranks, -1).astype(np.intp)]
    return found - np.arange(regions.count)[:, None] * span + low


def lab_quantiles(regions: Regions, lab: np.ndarray, where: np.ndarray) -> np.ndarray:
    channels = [region_quantiles(regions, lab[..., c], where, LEVELS) for c in range(3)]
    return np.stack(channels, axis=1).astype(np.float32)


def relight(dark: Appearance, lit: Appearance) -> Appearance:
    """Equation 13: match the L* histogram, and shift a* and b* by the difference of medians."""
    quantiles = dark.quantiles + (lit.medians - dark.medians)[..., None]
    quantiles[:, 0] = lit.quantiles[:, 0]
    # The filters are linear, so stretching L* stretches their responses: no need to filter again.
    stretch = (lit.quantiles[:, 0].std(axis=1) + 0.3) / (dark.quantiles[:, 0].std(axis=1) + 0.3)
    responses = dark.responses * stretch[:, None, None]
    smooth = responses[:, textons.GAUSSIAN]
    smooth += (lit.responses[:, textons.GAUSSIAN] - smooth).mean(axis=1, keepdims=True)
    return Appearance(quantiles, responses)


def _texton_histograms(appearance: Appearance, codebook: np.ndarray) -> np.ndarray:
    nearest = textons.nearest_textons(appearance.responses.transpose(1, 0, 2), codebook)
    codes = nearest + textons.TEXTONS * np.arange(len(nearest))[:, None]
    counts = np.bincount(codes.ravel(), minlength=len(nearest) * textons.TEXTONS)
    return unit_mass(counts.reshape(len(nearest), -1))


def neighbour_features(
    appearance: Appearance, pairs: np.ndarray, areas: np.ndarray, codebook: np.ndarray
) -> np.ndarray:
    """Section 5.2, for (dark, lit) pairs of regions."""
    dark, lit = appearance[pairs[:, 0]], appearance[pairs[:, 1]]
    relit = relight(dark, lit)
    # The EMD of 1-D distributions is also the mean gap between their quantiles.
    lightness_gap = np.abs(dark.quantiles[:, 0] - lit.quantiles[:, 0]).mean(axis=1)
    chroma_gaps = np.abs(relit.quantiles[:, 1:] - lit.quantiles[:, 1:]).mean(axis=2)
    relit_texture = _texton_histograms(relit, codebook)
    share = (areas[pairs[:, 0]] / areas[pairs].sum(axis=1))[:, None]
    combined = share * relit_texture + (1 - share) * _texton_histograms(lit, codebook)
    columns = [
        colour_ratios(lit.colours, dark.colours),
        lightness_gap,
        (lit.medians - dark.medians)[:, 1:],
        chroma_gaps,
        paired_distances("chi2", relit_texture, combined),
    ]
    return np.column_stack(columns).astype(np.float32)
