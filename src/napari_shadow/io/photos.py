"""Photos and masks on disk. Photos are read upright, at their own bit depth."""

from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import BmpImagePlugin, JpegImagePlugin, PngImagePlugin

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask
from napari_shadow.core.photo import check_size
from napari_shadow.io import cameras, photo_file
from napari_shadow.io.files import naming, reading, writing
from napari_shadow.io.photo_file import PhotoFile

TIFF_SUFFIXES = {".tif", ".tiff"}
CAMERA_SUFFIXES = cameras.RAW_SUFFIXES | cameras.HEIC_SUFFIXES
SUFFIXES = (
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp"} | TIFF_SUFFIXES | CAMERA_SUFFIXES
)
# For the size alone: Image.open would refuse a 200 MP phone photo. WebP ends at 268 MP by itself.
HEADERS: dict[bytes, Any] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
OPENCV_REPAIR = 'pip install --force-reinstall --no-deps "opencv-python-headless>=5"'
JPEG_QUALITY = 95
JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"  # OpenCV neither strips nor adds it


def read_photo(path: Path) -> PhotoFile:
    with reading(path, "an image") as file:
        if path.suffix.lower() in cameras.RAW_SUFFIXES:
            return cameras.read_raw(file)
        start = file.read(8)
        file.seek(0)
        if start[4:] == b"ftyp":
            return cameras.read_heic(file)
        if start[:2] in (b"II", b"MM"):
            from napari_shadow.io import tiff

            return tiff.read(file)
        if header := HEADERS.get(start[:2]):
            check_size(*header(file).size[::-1])
            file.seek(0)
        return _read_picture(file)


def _metadata_kinds() -> tuple[int, int, int]:
    """OpenCV 4 lacks them, or fails on good files when it is asked for them."""
    if int(cv2.__version__.split(".")[0]) < 5:
        raise ShadowError(
            f"The file is not at fault: napari-shadow needs OpenCV 5, but another package has put "
            f"OpenCV {cv2.__version__} in its place. To repair that, run: {OPENCV_REPAIR}"
        )
    return cv2.IMAGE_METADATA_EXIF, cv2.IMAGE_METADATA_ICCP, cv2.IMAGE_METADATA_XMP


def _read_picture(file: BinaryIO) -> PhotoFile:
    wanted = _metadata_kinds()
    data = np.frombuffer(file.read(), np.uint8)
    pixels, kinds, blocks = cv2.imdecodeWithMetadata(data, cv2.IMREAD_UNCHANGED)
    metadata = {kind: block.tobytes() for kind, block in zip(kinds, blocks, strict=True)}
    exif, profile, xmp = map(metadata.get, wanted)
    # From PNG, OpenCV gives one stray byte after the packet.
    xmp = xmp and xmp[: xmp.rfind(b">") + 1].removeprefix(JPEG_XMP)
    exif, orientation = photo_file.without_orientation(exif)
    pixels = photo_file.upright(_swap_red_and_blue(pixels), orientation)
    return PhotoFile(
        pixels, exif, photo_file.fitting_profile(profile, pixels), photo_file.upright_xmp(xmp)
    )


def _swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def write_photo(path: Path, photo: PhotoFile) -> None:
    with writing(path) as file:
        write_photo_into(file, path, photo)


def write_photo_into(file: BinaryIO, path: Path, photo: PhotoFile) -> None:
    """Write in the format that the suffix of `path` names, if that can hold the pixels."""
    suffix = path.suffix.lower()
    with naming(path):
        if suffix in TIFF_SUFFIXES:
            from napari_shadow.io import tiff

            tiff.write(file, photo)
        else:
            file.write(_encode_picture(suffix, photo))


def _encode_picture(suffix: str, photo: PhotoFile) -> bytes:
    pixels, is_png = photo.pixels, suffix == ".png"
    depths, channels = (("uint8", "uint16"), (1, 3, 4)) if is_png else (("uint8",), (1, 3))
    if pixels.dtype.name not in depths or np.atleast_3d(pixels).shape[2] not in channels:
        raise ShadowError(f"{suffix} cannot hold this photo's bit depth or channels; use tif.")
    xmp = photo.xmp and (photo.xmp if is_png else JPEG_XMP + photo.xmp)
    blocks = zip(_metadata_kinds(), (photo.exif, photo.profile, xmp), strict=True)
    metadata = {kind: np.frombuffer(block, np.uint8) for kind, block in blocks if block}
    options = [] if is_png else [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    encoded, data = cv2.imencodeWithMetadata(
        suffix, _swap_red_and_blue(pixels), list(metadata), list(metadata.values()), options
    )
    if not encoded:
        raise ShadowError(f"{suffix} cannot hold this photo; use tif.")
    return data.tobytes()


def read_mask(path: Path, shape: tuple[int, int]) -> np.ndarray:
    with naming(path):
        return as_mask(read_photo(path).pixels, shape)


def mask_pixels(mask: np.ndarray) -> np.ndarray:
    return mask.view(np.uint8) * np.uint8(255)


def fraction_pixels(values: np.ndarray) -> np.ndarray:
    """A probability or a matte in 16 bits."""
    return np.rint(values * 65535).astype(np.uint16)
