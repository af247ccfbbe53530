"""Camera RAW and HEIC, through extras."""

from importlib import import_module
from typing import Any, BinaryIO

import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import check_size
from napari_shadow.io import photo_file
from napari_shadow.io.photo_file import PhotoFile

RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw"}
HEIC_SUFFIXES = {".heic", ".heif"}


def require(module: str, package: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ShadowError(
            f"{purpose} needs an extra package; run: pip install {package}"
        ) from error


def read_raw(file: BinaryIO) -> PhotoFile:
    """The sensor's linear data under the exact sRGB curve and no other, so it can be undone."""
    from napari_shadow.io.tiff import read_exif

    with require("rawpy", "rawpy", "Camera RAW").imread(file) as raw:
        check_size(raw.sizes.height, raw.sizes.width)
        linear = raw.postprocess(
            gamma=(1, 1), output_bps=16, use_camera_wb=True, auto_bright_thr=1e-3
        )
    curve = np.rint(65535 * colour.to_srgb(np.linspace(0, 1, 65536))).astype(np.uint16)
    return PhotoFile(curve[linear], read_exif(file))


def read_heic(file: BinaryIO) -> PhotoFile:
    heif = require("pillow_heif", "pillow-heif", "HEIC").open_heif(file, convert_hdr_to_8bit=False)
    check_size(*heif.size[::-1])
    pixels, block = np.array(heif), heif.info.get("exif")
    # The decoder has turned the pixels upright already.
    exif, _ = photo_file.without_orientation(block and block.removeprefix(b"Exif\0\0"))
    profile = photo_file.fitting_profile(heif.info.get("icc_profile"), pixels)
    return PhotoFile(pixels, exif, profile, photo_file.upright_xmp(heif.info.get("xmp")))
