"""What the classifiers know of each region (section 3.1)."""

from dataclasses import dataclass

import numpy as np

from napari_shadow.core.backend import Device
from napari_shadow.core.regions import context, textons
from napari_shadow.core.regions.graph import quantise
from napari_shadow.core.regions.segmentation import Segmentation

COLOUR_BINS = 21
# Over their whole ranges, a* and b* would put nearly every pixel into three bins.
LAB_LIMITS = {"L": (0.0, 100.0), "a": (-31.5, 31.5), "b": (-31.5, 52.5)}
PART_SIZES = {
    **dict.fromkeys(LAB_LIMITS, COLOUR_BINS),
    "texture": textons.TEXTONS,
    "relative": context.RELATIVE_BINS,
    "context": context.SIZE,
}

Parts = dict[str, np.ndarray]  # one row per region, for each base kernel


@dataclass(frozen=True)
class RegionFeatures:
    parts: Parts
    colours: np.ndarray  # mean sRGB
    areas: np.ndarray
    pairs: np.ndarray  # P x 2 neighbours, the darker first
    borders: np.ndarray


def select(parts: Parts, rows: np.ndarray | slice) -> Parts:
    return {name: values[rows] for name, values in parts.items()}


def concatenate(many: list[Parts]) -> Parts:
    return {name: np.concatenate([parts[name] for parts in many]) for name in many[0]}


def texture_responses(segmentation: Segmentation, device: Device) -> np.ndarray:
    image = textons.standardise(segmentation.lab[..., 0], segmentation.copy.valid)
    return textons.mr8_responses(image, device)


def describe(segmentation: Segmentation, codebook: np.ndarray, device: Device) -> RegionFeatures:
    regions = segmentation.regions
    parts = {
        name: regions.histograms(
            quantise(segmentation.lab[..., channel], limits, COLOUR_BINS), COLOUR_BINS
        )
        for channel, (name, limits) in enumerate(LAB_LIMITS.items())
    }
    nearest = textons.nearest_textons(texture_responses(segmentation, device), codebook)
    parts["texture"] = regions.histograms(nearest, textons.TEXTONS, textons.STRIDE)
    colours = regions.means(segmentation.copy.rgb)
    parts["relative"], parts["context"] = context.describe_context(segmentation, colours)
    brightness = colours.sum(axis=1)[regions.pairs]
    brighter_first = brightness[:, :1] > brightness[:, 1:]
    pairs = np.where(brighter_first, regions.pairs[:, ::-1], regions.pairs)
    return RegionFeatures(parts, colours, regions.areas, pairs, regions.borders)
