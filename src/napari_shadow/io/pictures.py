"""The formats that OpenCV decodes, such as JPEG, PNG, WebP, BMP and AVIF, and the two it writes."""

import re
import struct
from dataclasses import replace
from io import BytesIO
from typing import Any

import cv2
import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import check_size
from napari_shadow.core.tone import SRGB
from napari_shadow.io import exif, jpeg, photo_file, png
from napari_shadow.io.photo_file import PhotoFile

OPENCV_REPAIR = 'pip install --force-reinstall --no-deps "opencv-python-headless>=5"'
JPEG_QUALITY = 95
EXIF_MARK = b"Exif\0\0"


def _metadata_kinds() -> tuple[int, int, int]:
    """OpenCV 4 lacks them, or fails on good files when it is asked for them."""
    if int(cv2.__version__.split(".")[0]) < 5:
        raise ShadowError(
            f"The file is not at fault: napari-shadow needs OpenCV 5, but another package has put "
            f"OpenCV {cv2.__version__} in its place. To repair that, run: {OPENCV_REPAIR}"
        )
    return cv2.IMAGE_METADATA_EXIF, cv2.IMAGE_METADATA_ICCP, cv2.IMAGE_METADATA_XMP


def _decode(data: bytes, header: dict[str, Any]) -> tuple[PhotoFile, int]:
    wanted = _metadata_kinds()
    pixels, kinds, blocks = cv2.imdecodeWithMetadata(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED
    )
    metadata = {kind: block.tobytes() for kind, block in zip(kinds, blocks, strict=True)}
    block, profile, xmp = map(metadata.get, wanted)
    block = block and block.removeprefix(EXIF_MARK)
    # From PNG, OpenCV gives one stray byte after the packet.
    xmp = xmp and xmp[: xmp.rfind(b">") + 1].removeprefix(jpeg.XMP_MARK)
    tags = exif.Reader(block)
    fields: dict[str, Any] = {"dpi": tags.dpi(tags.directory())} | header
    return PhotoFile(_swap_red_and_blue(pixels), block, profile, xmp, **fields), exif.orientation(
        block
    )


def read_jpeg(data: bytes) -> tuple[PhotoFile, int]:
    return _decode(data, jpeg.read_header(data))


def read_png(data: bytes) -> tuple[PhotoFile, int]:
    return _decode(data, png.read_header(data))


def read_webp(data: bytes) -> tuple[PhotoFile, int]:
    from PIL.WebPImagePlugin import WebPImageFile

    _check_header(WebPImageFile(BytesIO(data)))
    return _decode(data, {})


def read_bmp(data: bytes) -> tuple[PhotoFile, int]:
    from PIL.BmpImagePlugin import BmpImageFile

    _check_header(header := BmpImageFile(BytesIO(data)))
    dpi = tuple(round(x, 1) for x in header.info.get("dpi", (0, 0)))
    return _decode(data, {"dpi": dpi if all(dpi) else None})


def read_avif(data: bytes) -> tuple[PhotoFile, int]:
    from PIL.AvifImagePlugin import AvifImageFile

    _check_header(header := AvifImageFile(BytesIO(data)))
    file, _ = _decode(data, {})
    # OpenCV leaves 10 or 12 bits unscaled, and tells neither that nor the colour space.
    bits = 12 if data[data.index(b"av1C") + 6] & 0x20 else 10
    codes = None if file.profile else re.search(rb"colrnclx(.{4})", data, re.DOTALL)
    chunks = png.colour_tag(*struct.unpack(">HH", codes[1])) if codes else ()
    file = replace(file, pixels=photo_file.at_full_range(file.pixels, bits), png_chunks=chunks)
    file = file if chunks or file.profile else replace(file, encoding=SRGB)
    # The container says how to turn it, which Pillow passes on as EXIF.
    return file, exif.orientation(header.info.get("exif", b"").removeprefix(EXIF_MARK))


def _check_header(header: Any) -> None:
    check_size(*header.size[::-1])
    photo_file.check_one_picture(getattr(header, "n_frames", 1))


def _swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def encode(suffix: str, photo: PhotoFile, quality: int = JPEG_QUALITY) -> tuple[bytes, list[str]]:
    """The file as PNG or JPEG, and what that format could not carry."""
    is_png = suffix == ".png"
    photo = _as_picture(suffix, photo)
    photo, lost = (photo, []) if is_png else _cut_to_fit_jpeg(photo)
    xmp = photo.xmp and (photo.xmp if is_png else jpeg.XMP_MARK + photo.xmp)
    blocks = zip(_metadata_kinds(), (photo.exif, photo.profile, xmp), strict=True)
    metadata = {kind: np.frombuffer(block, np.uint8) for kind, block in blocks if block}
    options = [] if is_png else [cv2.IMWRITE_JPEG_QUALITY, quality]
    encoded, data = cv2.imencodeWithMetadata(
        suffix, _swap_red_and_blue(photo.pixels), list(metadata), list(metadata.values()), options
    )
    if not encoded:
        raise ShadowError(f"{suffix} cannot hold this photo; use tif.")
    return (png if is_png else jpeg).with_header(data.tobytes(), photo), lost


def _as_picture(suffix: str, photo: PhotoFile) -> PhotoFile:
    """Grey, RGB or RGBA in that order, transparent wherever the file has no data."""
    pixels, colours, is_png = np.atleast_3d(photo.pixels), photo.colour_bands(), suffix == ".png"
    alphas = [index for index, band in enumerate(photo.bands) if band.is_alpha]
    refusal = ShadowError(
        f"{suffix} cannot hold this photo's bit depth, channels or transparency; use tif."
    )
    depths = ("uint8", "uint16") if is_png else ("uint8",)
    if (
        not colours
        or len(colours) + len(alphas[:1]) < pixels.shape[2]
        or pixels.dtype.name not in depths
    ):
        raise refusal
    opaque = np.iinfo(pixels.dtype).max
    if (
        is_png
        and pixels.shape[2] == 1
        and photo.valid is None
        and photo.no_data in range(opaque + 1)
    ):
        return photo  # a grey PNG has a no-data value of its own
    valid = None if photo.valid is None and photo.no_data is None else photo.photo().valid
    if alphas or valid is not None:
        if not is_png:
            raise refusal
        alpha = pixels[..., alphas[0]] if alphas else pixels.dtype.type(opaque)
        rgb = np.broadcast_to(pixels[..., list(colours)], (*pixels.shape[:2], 3))
        pixels = np.dstack([rgb, alpha if valid is None else alpha * valid])
    elif colours != tuple(range(len(colours))):
        pixels = pixels[..., list(colours)]
    profile = photo_file.fitting_profile(photo.profile, pixels)
    pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    return replace(photo, pixels=pixels, profile=profile, no_data=None)


def _cut_to_fit_jpeg(photo: PhotoFile) -> tuple[PhotoFile, list[str]]:
    lost, block = [], photo.exif
    if block and len(block) > exif.LARGEST_IN_JPEG:
        block = exif.extract(exif.Reader(block), lambda tag: tag != exif.MAKER_NOTE)
        block = block if len(block or b"") <= exif.LARGEST_IN_JPEG else None
        lost.append("a maker note of over 64 kB" if block else "EXIF of over 64 kB")
    if photo.xmp and len(jpeg.XMP_MARK + photo.xmp) > jpeg.LARGEST_SEGMENT:
        photo = replace(photo, xmp=None)
        lost.append("XMP of over 64 kB")
    return replace(photo, exif=block), lost
