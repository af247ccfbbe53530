import numpy as np
import pytest
import rasterio
from affine import Affine

UTM = "EPSG:32632"
GRID = Affine(0.1, 0, 500_000, 0, -0.1, 5_300_000)


@pytest.fixture
def write_map(tmp_path):
    def write(name, pixels, crs=UTM, transform=GRID, names=None, scales=None, **options):
        planes, path = np.moveaxis(np.atleast_3d(pixels), 2, 0), tmp_path / name
        path.parent.mkdir(exist_ok=True)
        count, height, width = planes.shape
        size = {"width": width, "height": height, "count": count, "dtype": planes.dtype}
        with rasterio.open(
            path, "w", "GTiff", crs=crs, transform=transform, **size, **options
        ) as f:
            f.write(planes)
            f.descriptions = names or f.descriptions
            f.scales = scales or f.scales
        return path

    return write


@pytest.fixture
def field(write_map, tmp_path):
    """A map of 40 × 30 m in five bands, whose western quarter is shaded; and its masks' folder."""
    pixels = np.random.default_rng(0).integers(1000, 9000, (300, 400, 5), np.uint16)
    shade = np.zeros((300, 400), np.uint8)
    shade[:, :100] = 255
    write_map("masks/field.tif", shade)
    names = ("Blue", "Green", "Red", "NIR", "Red edge")
    return write_map("field.tif", pixels, names=names, scales=[1e-4] * 5), tmp_path / "masks"
