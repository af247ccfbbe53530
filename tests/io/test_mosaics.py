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
    with open_mosaic(path) as mosaic:
        whole = mosaic.read(np.s_[0:240, 0:320]).pixels
        for window in (np.s_[0:1, 0:1], np.s_[50:131, 63:200], np.s_[200:300, 300:380]):
            assert np.array_equal(mosaic.read(window).pixels, whole[window])
    # GDAL's JPEG library fills in the chroma in its own way.
    tolerance = 2 if storage.get("compression") == "jpeg" else 0
    assert np.abs(read_photo(path).pixels - 1.0 * whole).mean() <= tolerance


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


@pytest.mark.parametrize("axes", ["cyx", "xyc", "tyx"])
def test_ome_zarr_says_which_axes_and_channels_are_which(tmp_path, axes):
    pixels = np.random.default_rng(0).integers(256, size=(20, 8, 3), dtype=np.uint8)
    ome = {
        "multiscales": [{"axes": [{"name": x} for x in axes], "datasets": [{"path": "0"}]}],
        "omero": {"channels": [{"label": name} for name in ("Blue", "Green", "Red")]},
    }
    group = zarr.create_group(path := tmp_path / "z.zarr", attributes={"ome": ome})
    group.create_array("0", data=np.einsum(f"yxc->{axes.replace('t', 'c')}", pixels))
    if "t" in axes:
        with pytest.raises(ShadowError, match="stack"), open_mosaic(path):
            pass
    else:
        with open_mosaic(path) as mosaic:
            assert np.array_equal(mosaic.read(np.s_[0:20, 0:8]).photo().pixels, pixels[..., ::-1])
