"""How much ground each pixel covers."""

from dataclasses import dataclass

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.tiling import Window
from napari_shadow.io.photo_file import Place
from napari_shadow.io.plots import reproject
from napari_shadow.measuring.placing import transformed

SQUARE_METRES, PIXELS, MAP_UNITS = "m²", "px", "map units²"
GEOCENTRIC = "EPSG:4978"
NODES = 65  # along each side, at which a pixel is measured on the ellipsoid
# A projection that is this true to the ground, as UTM is, gives the areas that a GIS reports.
TRUE_ENOUGH = 0.005


@dataclass(frozen=True)
class Ground:
    unit: str = PIXELS
    pixel_area: float = 1.0
    # If the area varies, its ratio to `pixel_area` on a grid from the first pixel to the last.
    variation: np.ndarray | None = None
    shape: tuple[int, int] = (1, 1)

    def relative_areas(self, window: Window) -> np.ndarray | None:
        if self.variation is None:
            return None
        down, across = map(_tents, window, self.shape, strict=True)
        used = across.any(axis=0)
        return down @ self.variation[:, used] @ across[:, used].T


def _tents(span: slice, side: int) -> np.ndarray:
    """Each pixel's weights for linear interpolation between the nodes."""
    places = np.arange(span.start, span.stop) * (NODES - 1) / max(side - 1, 1)
    return np.maximum(1 - np.abs(places[:, None] - np.arange(NODES)), 0)


def ground_of(place: Place | None, shape: tuple[int, int]) -> Ground:
    if place is None or place.transform is None:
        return Ground()
    nominal = abs(place.transform.determinant)
    if not place.crs:
        return Ground(MAP_UNITS, nominal)
    true = _on_the_ellipsoid(place, shape)
    if not place.crs.is_geographic:
        nominal *= place.crs.units_factor[1] ** 2
        if true is None or np.abs(true / nominal - 1).max() < TRUE_ENOUGH:
            return Ground(SQUARE_METRES, nominal)
    if true is None:
        raise ShadowError("Its coordinates are no longitudes and latitudes, as its CRS says.")
    return Ground(SQUARE_METRES, float(true.mean()), true / true.mean(), shape)


def _on_the_ellipsoid(place: Place, shape: tuple[int, int]) -> np.ndarray | None:
    """None if the coordinate system is not tied to the Earth, as a site's local one is not."""
    rows, columns = np.meshgrid(*(np.linspace(0.5, n - 0.5, NODES) for n in shape), indexing="ij")
    x = columns + np.reshape([0.5, -0.5, 0, 0], (4, 1, 1))
    y = rows + np.reshape([0, 0, 0.5, -0.5], (4, 1, 1))
    flat = transformed(place.transform, np.stack([x, y], axis=-1))
    points = np.concatenate([flat, np.zeros_like(flat[..., :1])], axis=-1)
    try:
        solid = reproject(points.reshape(-1, 3), place.crs, GEOCENTRIC)
    except ShadowError:
        return None
    right, left, below, above = solid.reshape(points.shape)
    return np.linalg.norm(np.cross(right - left, below - above), axis=-1)
