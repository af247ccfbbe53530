import numpy as np
import pytest
import tifffile

from napari_shadow.io.mosaics import open_mosaic
from napari_shadow.io.photos import read_photo


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"tile": (48, 64)},
        {"tile": (64, 32), "compression": "jpeg"},
        {"rowsperstrip": 7, "compression": "lzw"},
    ],
)
def test_windows_equal_the_whole_file(tmp_path, scene, storage, planar):
    pixels, layout = (
        (np.moveaxis(scene.image, 2, 0), "separate") if planar else (scene.image, "contig")
    )
    tifffile.imwrite(
        path := tmp_path / "a.tif", pixels, photometric="rgb", planarconfig=layout, **storage
    )
    padded = np.pad(read_photo(path).pixels, ((0, 60), (0, 60), (0, 0)), "edge")
    with open_mosaic(path) as mosaic:
        for window in (np.s_[0:1, 0:1], np.s_[50:131, 63:200], np.s_[200:300, 300:380]):
            assert np.array_equal(mosaic.read(window).pixels, padded[window])
