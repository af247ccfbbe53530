"""The paper's regions (section 3): SLIC superpixels, merged by mean shift."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.compiled import compiled
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Photo, WorkingCopy, shape_for_area, working_copy
from napari_shadow.core.regions.graph import Regions, build_regions, components
from napari_shadow.core.regions.superpixels import slic
from napari_shadow.core.tiling import Window, enlarge, for_each_tile

WORKING_AREA = 480 * 360
SPATIAL_BANDWIDTH = 0.25  # of the photo's side
MOST_SUPERPIXELS = 5000
MOST_SHIFTS = 30


@dataclass(frozen=True)
class SegmentationSettings:
    superpixels: int = 900
    bandwidth: float = 6.0  # in CIELAB units; 0 keeps every superpixel

    def __post_init__(self) -> None:
        if not 1 <= self.superpixels <= MOST_SUPERPIXELS or not self.bandwidth >= 0:
            raise ShadowError(
                f"Ask for 1 to {MOST_SUPERPIXELS} superpixels and a bandwidth of 0 or more."
            )


@dataclass(frozen=True)
class Segmentation:
    copy: WorkingCopy
    lab: np.ndarray
    regions: Regions


def segment(photo: Photo, settings: SegmentationSettings) -> Segmentation:
    copy = working_copy(photo, shape_for_area(photo.shape, WORKING_AREA))
    return segment_copy(copy, colour.to_lab(copy.rgb), settings)


def segment_copy(
    copy: WorkingCopy, lab: np.ndarray, settings: SegmentationSettings
) -> Segmentation:
    regions = build_regions(slic(lab, settings.superpixels), copy.valid)
    if settings.bandwidth > 0:
        merged = merge(regions, lab, settings.bandwidth)
        regions = build_regions(merged[regions.labels], copy.valid)
    return Segmentation(copy, lab, regions)


def full_size_labels(photo: Photo, settings: SegmentationSettings) -> np.ndarray:
    """The regions at the photo's size, numbered from 1, with 0 for invalid pixels."""
    segmentation = segment(photo, settings)
    small = (segmentation.regions.labels + 1).astype(np.float32)
    colours = np.pad(segmentation.regions.means(segmentation.copy.rgb), ((1, 0), (0, 0)))
    colours, square = colours.T.astype(np.float32), np.ones((3, 3), np.uint8)
    candidates = np.stack([small, cv2.erode(small, square), cv2.dilate(small, square)])
    labels = np.empty(photo.shape, np.int32)

    def label(window: Window) -> None:
        nearby = enlarge(candidates, photo.shape, window, nearest=True).astype(np.int32)
        if small.shape != photo.shape:
            # On a border, each pixel joins the region whose colour it has.
            border = np.flatnonzero(nearby[1] != nearby[2])
            choices = nearby.reshape(3, -1).take(border, axis=1)
            pixels = photo.pixels[window].reshape(-1, photo.pixels.shape[2]).take(border, axis=0)
            pixels = np.ascontiguousarray(photo.decode(pixels).T)
            own, low, high = np.abs(colours.take(choices, axis=1) - pixels[:, None]).sum(axis=0)
            other = np.where(high < low, choices[2], choices[1])
            nearby[0].put(border, np.where(np.minimum(low, high) < own, other, choices[0]))
        labels[window] = nearby[0] if photo.valid is None else nearby[0] * photo.valid[window]

    for_each_tile(photo, label)
    return labels


def merge(superpixels: Regions, lab: np.ndarray, bandwidth: float) -> np.ndarray:
    """The region of each superpixel: neighbours that climb to the same mode are one."""
    points = np.hstack(
        [superpixels.means(lab) / bandwidth, superpixels.positions() / SPATIAL_BANDWIDTH]
    )
    modes = mean_shift(points)
    first, second = superpixels.pairs.T
    same_mode = np.linalg.norm(modes[first] - modes[second], axis=1) < 0.5
    return components(superpixels.count, superpixels.pairs[same_mode])


def mean_shift(points: np.ndarray) -> np.ndarray:
    """The mode that each 5-D point climbs to under a flat kernel of radius 1."""
    modes = points.astype(np.float32)
    _climb(np.ascontiguousarray(modes.T).copy(), modes)
    return modes


@compiled()
def _climb(points: np.ndarray, modes: np.ndarray) -> None:
    zero, one = np.float32(0), np.float32(1)
    for i in range(len(modes)):
        m0, m1, m2, m3, m4 = modes[i, 0], modes[i, 1], modes[i, 2], modes[i, 3], modes[i, 4]
        for _ in range(MOST_SHIFTS):
            s0 = s1 = s2 = s3 = s4 = count = zero
            for j in range(points.shape[1]):
                d0, d1, d2 = points[0, j] - m0, points[1, j] - m1, points[2, j] - m2
                d3, d4 = points[3, j] - m3, points[4, j] - m4
                near = one if d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3 + d4 * d4 < one else zero
                s0, s1, s2 = s0 + near * d0, s1 + near * d1, s2 + near * d2
                s3, s4, count = s3 + near * d3, s4 + near * d4, count + near
            count = max(count, one)
            m0, m1, m2 = m0 + s0 / count, m1 + s1 / count, m2 + s2 / count
            m3, m4 = m3 + s3 / count, m4 + s4 / count
            if s0 * s0 + s1 * s1 + s2 * s2 + s3 * s3 + s4 * s4 < 1e-6 * count * count:
                break
        modes[i, 0], modes[i, 1], modes[i, 2], modes[i, 3], modes[i, 4] = m0, m1, m2, m3, m4
