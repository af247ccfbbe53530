"""The remover `relight`: the paper's region relighting (section 5)."""

import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.backend import Device
from napari_shadow.core.model import RelightModel
from napari_shadow.core.photo import Photo, spread
from napari_shadow.core.progress import Progress, Work, portion
from napari_shadow.core.removal import penumbra, rounds
from napari_shadow.core.removal.lighting import GAMMA, Lighting, Removal, Repaint
from napari_shadow.core.removal.transfer import Scene, analyse_scene
from napari_shadow.core.upsampling import add_detail, box, brightness

BLEND_RADIUS = 12
CONTRAST_NOISE = 0.1


def estimate(photo: Photo, mask: np.ndarray, model: RelightModel, device: Device) -> Work[Removal]:
    yield Progress("Finding regions", 0)
    scene = analyse_scene(photo, mask, model.form, device)
    if not len(scene.pairs_between(scene.shadow, ~scene.shadow)[0]):
        return Repaint(photo, np.zeros_like(mask), photo.pixels)  # no light to borrow
    relit = yield from portion(rounds.relight_in_rounds(scene, model, device), 0.4, 0.8)
    if model.form == "paper":
        return Repaint(photo, mask, rounds.paint_regions(photo, mask, scene, relit))
    return blend_regions(photo, scene, relit)


def blend_regions(photo: Photo, scene: Scene, relit: np.ndarray) -> Lighting:
    """Beyond the paper: one smooth field fitted to the relit regions, so that no seam shows.

    The gain is locally linear in brightness, which keeps the contrast that matching gave.
    """
    rgb, labels = scene.segmentation.copy.rgb, scene.regions.labels
    inside, guide = scene.shadow[labels], brightness(rgb)
    maps = rounds.RegionMaps(scene.appearance.quantiles, relit)
    after = colour.from_exact_lab(maps(scene.segmentation.lab[inside], labels[inside]))
    depths = np.zeros_like(rgb)
    depths[inside] = GAMMA * np.log((np.clip(after, 0, 1) + 0.004) / (rgb[inside] + 0.004))
    in_umbra = np.clip((penumbra.signed_distance(inside) - 2) / 4, 0, 1)
    weights = (inside * (0.02 + in_umbra))[..., None]
    total = box(box(weights[..., 0], BLEND_RADIUS), BLEND_RADIUS)[..., None] + 1e-6

    def local_mean(values: np.ndarray) -> np.ndarray:
        return np.atleast_3d(box(box(weights * values, BLEND_RADIUS), BLEND_RADIUS)) / total

    level = guide[..., None]
    mean_level, depth = local_mean(level), local_mean(depths)
    grey_depth = depth.mean(axis=2, keepdims=True)
    covariance = local_mean(level * depths.mean(axis=2, keepdims=True)) - mean_level * grey_depth
    slope = covariance / (local_mean(level**2) - mean_level**2 + CONTRAST_NOISE**2)
    matte = penumbra.measure_matte(inside, guide, spread(grey_depth[..., 0], inside))
    depth += slope * (level - mean_level) * np.clip(5 * matte - 4, 0, 1)[..., None]
    return Lighting(photo, add_detail(matte, guide, 1, 0.05), np.maximum(spread(depth, inside), 0))
