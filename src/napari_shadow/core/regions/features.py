"""What the classifiers know of each region (section 3.1)."""

from dataclasses import dataclass, replace

import numpy as np

from napari_shadow.core.backend import Array, Device, to_host
from napari_shadow.core.learning.kernels import Parts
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


@dataclass(frozen=True)
class RegionFeatures:
    parts: Parts
    colours: np.ndarray  # mean sRGB
    areas: np.ndarray
    pairs: np.ndarray  # P x 2 neighbours, the darker first
    borders: np.ndarray

    def on_host(self) -> RegionFeatures:
        return replace(self, parts={name: to_host(rows) for name, rows in self.parts.items()})


def select(parts: Parts, rows: np.ndarray | slice) -> Parts:
    return {name: values[rows] for name, values in parts.items()}


def concatenate(many: list[Parts]) -> Parts:
    return {name: np.concatenate([parts[name] for parts in many]) for name in many[0]}


def texture_responses(segmentation: Segmentation, device: Device) -> Array:
    image = textons.standardise(segmentation.lab[..., 0], segmentation.copy.valid)
    return textons.mr8_responses(image, device)


def describe(segmentation: Segmentation, codebook: np.ndarray, device: Device) -> RegionFeatures:
    """The parts stay on the device, for the classifier."""
    regions, lab = segmentation.regions.on(device), device.put(segmentation.lab)
    parts = {
        name: regions.histograms(quantise(lab[..., channel], limits, COLOUR_BINS), COLOUR_BINS)
        for channel, (name, limits) in enumerate(LAB_LIMITS.items())
    }
    nearest = textons.nearest_textons(texture_responses(segmentation, device), codebook)
    parts["texture"] = regions.histograms(nearest, textons.TEXTONS, textons.STRIDE)
    colours = segmentation.regions.means(segmentation.copy.rgb)
    relative, measures = map(device.put, context.describe_context(segmentation, colours))
    parts["relative"] = regions.histograms(relative, context.RELATIVE_BINS)
    parts["context"] = measures
    brightness = colours.sum(axis=1)[regions.pairs]
    brighter_first = brightness[:, :1] > brightness[:, 1:]
    pairs = np.where(brighter_first, regions.pairs[:, ::-1], regions.pairs)
    return RegionFeatures(parts, colours, regions.areas, pairs, regions.borders)
