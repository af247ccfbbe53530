import numpy as np
import pytest
import tifffile
import zarr

from napari_shadow import ShadowError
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


@pytest.mark.parametrize(
    ("shape", "chunks", "message"),
    [
        ((10**7, 10**7, 3), (512, 512, 3), "limit of 50 gigapixels"),
        ((2, 10**9, 3), (2, 512, 3), "1,000,000 pixels a side"),
        ((10**9, 64, 64), (1, 64, 64), "bands is over the limit"),
        ((3, 64, 64), (10**9, 64, 64), "pieces are too large"),
        ((0, 64, 3), (1, 64, 3), "empty"),
    ],
)
def test_a_declared_size_is_refused_from_the_header(tmp_path, shape, chunks, message):
    zarr.create_array(tmp_path / "z.zarr", shape=shape, chunks=chunks, dtype="u1")
    with pytest.raises(ShadowError, match=message), open_mosaic(tmp_path / "z.zarr"):
        pass


def test_a_tiff_that_declares_thousands_of_bands_is_not_read(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.zeros((16, 16, 3), "u1"), metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip", "SamplesPerPixel"):
            tiff.pages.first.tags[tag].overwrite(9000)
    with pytest.raises(ShadowError, match="limit of 8 GiB"):
        read_photo(path)
