"""Camera RAW and HEIC, through extras."""

from importlib import import_module
from typing import Any, BinaryIO

import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import check_size
from napari_shadow.core.tone import SRGB
from napari_shadow.io import exif, photo_file, png
from napari_shadow.io.photo_file import PhotoFile

RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw"}
HEIC_SUFFIXES = {".heic", ".heif"}
# Make, model, time, artist and copyright. The sensor's tags do not describe a developed photo.
CAMERA_TAGS = {271, 272, 306, 315, 33432, *exif.DIRECTORIES, exif.MAKER_NOTE}


def require(module: str, package: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ShadowError(
            f"{purpose} needs an extra package; run: pip install {package}"
        ) from error


def read_raw(file: BinaryIO) -> PhotoFile:
    """The sensor's linear data under the exact sRGB curve and no other, so it can be undone."""
    rawpy = require("rawpy", "rawpy", "Camera RAW")
    try:
        opened = rawpy.imread(file)
    except rawpy.LibRawFileUnsupportedError as error:
        raise ShadowError("LibRaw does not know this file as any camera's RAW.") from error
    with opened as raw:
        check_size(raw.sizes.height, raw.sizes.width)
        linear = raw.postprocess(
            gamma=(1, 1), output_bps=16, use_camera_wb=True, auto_bright_thr=1e-3
        )
    curve = np.rint(65535 * colour.to_srgb(np.linspace(0, 1, 65536))).astype(np.uint16)
    tags = exif.extract(exif.Reader(file), CAMERA_TAGS.__contains__)
    return PhotoFile(curve[linear], tags, encoding=SRGB)


def read_heic(file: BinaryIO) -> PhotoFile:
    heif = require("pillow_heif", "pillow-heif", "HEIC").open_heif(file, convert_hdr_to_8bit=False)
    check_size(*heif.size[::-1])
    photo_file.check_one_picture(len(heif))
    info = heif.info
    codes = None if info.get("icc_profile") else info.get("nclx_profile")
    chunks = (
        png.colour_tag(codes["color_primaries"], codes["transfer_characteristics"]) if codes else ()
    )
    return photo_file.straightened(
        PhotoFile(
            np.array(heif),  # the decoder has turned it upright already
            (info.get("exif") or b"").removeprefix(b"Exif\0\0"),
            info.get("icc_profile"),
            info.get("xmp"),
            png_chunks=chunks,
            encoding=None if chunks or info.get("icc_profile") else SRGB,
            was_premultiplied=heif.premultiplied_alpha,
        )
    )
