"""The steps of a mosaic, each on one window. They share nothing but files, so any worker will do.

Windows are analysed at two levels. The fine one has the detail; the coarse one covers COARSER
times the width, and so still sees light beside a shadow that fills a fine window.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_shadow.batch.recipe import Recipe
from napari_shadow.batch.windows import Level, scaled, within
from napari_shadow.core.detection.result import leaves_shade, refine
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask
from napari_shadow.core.photo import (
    Photo,
    coverage,
    other_bands_at,
    resize,
    working_copy,
)
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.removal.light_model import CHANNELS
from napari_shadow.core.removal.lighting import Lighting, full_matte, restore
from napari_shadow.core.tiling import Window
from napari_shadow.core.upsampling import add_detail, brightness, snap_to_edges
from napari_shadow.io import photos
from napari_shadow.io.files import writing
from napari_shadow.io.mosaics import open_mosaic
from napari_shadow.io.photo_file import PhotoFile

COARSER = 4
HUGE = float(np.finfo(np.float16).max)
MARGIN = 24  # reduced pixels that the filters of the last step reach
# The channels of what the windows save. A photo is its colours, its validity and its other bands,
# all 0 where it has no data, so that an average of them can be divided by that of the validity.
VALID = 3
SHADE, REMOVABLE = 0, 1
MATTE, WEIGHT, FIELDS = 0, 1, slice(2, None)


class Verdict(NamedTuple):
    threshold: float
    status: str
    leaves_shade: bool


@dataclass(frozen=True)
class MosaicTasks:
    recipe: Recipe
    path: Path
    mask_path: Path | None
    shape: tuple[int, int]
    reduction: int
    fine: Level
    coarse: Level
    white: float | None = None
    threshold: float = 0.5

    def find_white(self, window: Window) -> float:
        with open_mosaic(self.path) as mosaic:
            return mosaic.read(scaled(window, self.reduction)).photo(self.recipe.bands).white

    def look(self, window: Window) -> Verdict | None:
        """Reduce a window, and find or read its shadows."""
        shape, source = _size(window), scaled(window, self.reduction)
        with open_mosaic(self.path) as mosaic:
            photo = mosaic.read(source).photo(self.recipe.bands, self.white)
        copy = working_copy(photo, shape)
        others = [other_bands_at(photo, shape).clip(-HUGE, HUGE)] if self.recipe.remover else []
        values = np.dstack([copy.rgb, copy.valid, *others])
        values[~copy.valid] = 0
        self.fine.save("photo", window, values)
        if self.mask_path is None:
            return self._detect(self.fine, window, _as_photo(values[..., : VALID + 1]))
        with open_mosaic(self.mask_path) as masks:
            mask = as_mask(photos.mask_values(masks.read(source))[0], _size(source))
        self.fine.save("shadow", window, np.dstack([coverage(mask, shape)] * 2))
        return None

    def look_from_afar(self, window: Window) -> None:
        values = self._reduced("photo", window)
        self.coarse.save("photo", window, values)
        if self.mask_path is None:
            self._detect(self.coarse, window, _as_photo(values))

    def _detect(self, level: Level, window: Window, photo: Photo) -> Verdict | None:
        if photo.valid is None or not photo.valid.any():
            level.save("shadow", window, np.zeros((*photo.shape, 2), np.float32))
            return None
        found = self.recipe.run(photo, self.recipe.detect)
        chance, removable = found.probability, found.removable
        level.save("shadow", window, np.dstack([chance, chance * (removable | ~found.mask)]))
        return Verdict(found.threshold, found.status, leaves_shade(found.mask, removable))

    def _reduced(self, name: str, window: Window) -> np.ndarray:
        region = self.fine.around(scaled(window, COARSER), 0)
        return np.atleast_3d(resize(self.fine.gather(name, region), _size(window)))

    def _enlarged(self, name: str, region: Window) -> np.ndarray:
        rows, columns = (slice(part.start // COARSER, -(-part.stop // COARSER)) for part in region)
        outer = self.coarse.around((rows, columns), 1)
        large = scaled(outer, COARSER)
        return np.atleast_3d(resize(self.coarse.gather(name, outer), _size(large)))[
            within(region, large)
        ]

    def _probability(self, region: Window, which: int) -> np.ndarray:
        fine = self.fine.gather("shadow", region)
        return (fine if self.mask_path else (fine + self._enlarged("shadow", region)) / 2)[
            ..., which
        ]

    def estimate_light(self, window: Window) -> None:
        self._light(self.fine, window, self._probability(window, REMOVABLE) > self.threshold)

    def estimate_light_from_afar(self, window: Window) -> None:
        probability = self._probability(self.fine.around(scaled(window, COARSER), 0), REMOVABLE)
        self._light(self.coarse, window, resize(probability, _size(window)) > self.threshold)

    def _light(self, level: Level, window: Window, mask: np.ndarray) -> None:
        """Saves the matte, how much this window's light counts, and its fields times that."""
        photo = _as_photo(level.gather("photo", window))
        level.save("light", window, self.recipe.run(photo, lambda p: self._estimate(p, mask)))

    def _estimate(self, photo: Photo, mask: np.ndarray) -> Work[np.ndarray]:
        removal = yield from self.recipe.estimate_removal(photo, mask)
        matte, weight = mask.astype(np.float32), np.zeros(mask.shape, np.float32)
        fields = [weight] * (CHANNELS + len(photo.other_bands))
        if isinstance(removal, Lighting):
            trust = min(1.0, 10 * float(np.mean(~mask & photo.valid)))
            matte += trust * (full_matte(removal) - matte)
            weight = trust * (matte + 0.01)
            planes = [
                *removal.field,
                *(() if removal.other_depths is None else removal.other_depths),
            ]
            fields = [weight * resize(plane, photo.shape) for plane in planes]
        elif full_matte(removal).any():
            raise ShadowError("The paper's form of relight cannot stream; use another remover.")
        return np.dstack([matte, weight, *fields])

    def render(self, core: Window) -> list[float]:
        """Save a tile at full size, and give its sums of valid pixels, mask and probability."""
        region = self.fine.around(core, MARGIN)
        with open_mosaic(self.path) as mosaic:
            file = mosaic.read(scaled(region, self.reduction))
        photo = file.photo(self.recipe.bands, self.white)
        return self.recipe.run(photo, lambda placed: self._render(core, region, file, placed))

    def _render(
        self, core: Window, region: Window, file: PhotoFile, photo: Photo
    ) -> Work[list[float]]:
        yield Progress("Rendering", 0)
        reduced = _as_photo(self.fine.gather("photo", region))
        guide = brightness(working_copy(reduced, reduced.shape).rgb)
        field = snap_to_edges(self._probability(region, SHADE), guide, 2, 0.1)
        found = refine(photo, field, self.threshold)
        pixels, soft = photos.mask_pixels(found.mask), found.probability
        if self.recipe.remover:
            lighting = self._lighting(photo, region, guide)
            relit = restore(lighting, self.recipe.adjustment)
            pixels = file.relit(photo, relit, self.recipe.bands).pixels
            soft = full_matte(lighting) if self.recipe.soft_output else soft
        rows, columns = (
            slice(part.start, min(part.stop, side))
            for part, side in zip(scaled(core, self.reduction), self.shape, strict=True)
        )
        kept = within((rows, columns), scaled(region, self.reduction))
        results = {"result": pixels[kept]}
        if self.recipe.soft_output:
            results["soft"] = photos.fraction_pixels(soft[kept])
        # A relit mosaic keeps its own mask. The other results hide all that is not picture.
        masks = {"result": file.valid if self.recipe.remover else photo.valid, "soft": photo.valid}
        for name in list(results):
            if (shown := masks[name]) is not None and not shown[kept].all():
                results[f"{name}-valid"] = shown[kept]
        for name, values in results.items():
            with writing(self.tile_path(name, core), durable=False) as stream:
                np.save(stream, values)
        mask, probability = found.mask[kept], found.probability[kept]
        valid = mask.size if photo.valid is None else np.count_nonzero(photo.valid[kept])
        return [float(valid), float(np.count_nonzero(mask)), float(probability.sum(dtype=float))]

    def tile_path(self, name: str, core: Window) -> Path:
        return self.fine.folder / f"{name}-{core[0].start}-{core[1].start}.npy"

    def _lighting(self, photo: Photo, region: Window, guide: np.ndarray) -> Lighting:
        fine = self.fine.gather("light", region)
        sums = fine + self._enlarged("light", region)
        fields = np.moveaxis(sums[..., FIELDS] / (sums[..., WEIGHT, None] + 1e-6), 2, 0).copy()
        matte = add_detail(np.ascontiguousarray(fine[..., MATTE]), guide, 2, 0.05)
        return Lighting(photo, matte, fields[:CHANNELS], other_depths=fields[CHANNELS:])


def _size(window: Window) -> tuple[int, int]:
    return window[0].stop - window[0].start, window[1].stop - window[1].start


def _as_photo(values: np.ndarray) -> Photo:
    covered = values[..., VALID, None]
    valid = covered[..., 0] > 0.5
    bands = np.where(valid[..., None], np.delete(values, VALID, axis=2), 0) / np.maximum(
        covered, 0.5
    )
    return Photo(np.ascontiguousarray(bands[..., :VALID]), valid, 1.0, all_bands=bands)
