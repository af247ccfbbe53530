"""Photos and masks on disk. Photos are read upright, at their own bit depth."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask
from napari_shadow.core.photo import check_size
from napari_shadow.io.files import naming, reading, writing

TIFF_SUFFIXES = {".tif", ".tiff"}
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp"} | TIFF_SUFFIXES
ORIENTATION = 274
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42113)
JPEG_QUALITY = 95


@dataclass(frozen=True)
class PhotoFile:
    pixels: np.ndarray
    exif: bytes | None = None
    profile: bytes | None = None
    geo_tags: list[tuple[Any, ...]] = field(default_factory=list)


def read_photo(path: Path) -> PhotoFile:
    with reading(path, "a JPEG, PNG, TIFF, WebP or BMP image") as file:
        return _read_tiff(file) if path.suffix.lower() in TIFF_SUFFIXES else _read_picture(file)


def _read_picture(file: BinaryIO) -> PhotoFile:
    data = np.frombuffer(file.read(), np.uint8)
    pixels, kinds, blocks = cv2.imdecodeWithMetadata(data, cv2.IMREAD_UNCHANGED)
    check_size(*pixels.shape[:2])
    metadata = {kind: block.tobytes() for kind, block in zip(kinds, blocks, strict=True)}
    exif = Image.Exif()
    exif.load(metadata.get(cv2.IMAGE_METADATA_EXIF, b""))
    pixels = _upright(_swap_red_and_blue(pixels), exif.pop(ORIENTATION, 1))
    profile = metadata.get(cv2.IMAGE_METADATA_ICCP)
    return PhotoFile(pixels, exif.tobytes().removeprefix(b"Exif\0\0") if exif else None, profile)


def _read_tiff(file: BinaryIO) -> PhotoFile:
    # OpenCV scrambles planar 16-bit TIFFs and multiplies colours by their alpha.
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        check_size(page.imagelength, page.imagewidth)
        if series.axes not in ("YX", "YXS", "SYX"):
            raise ShadowError("This TIFF holds a stack; save each frame as a file of its own.")
        kind = tifffile.PHOTOMETRIC(page.photometric).name
        pixels = series.asarray()
        pixels = np.moveaxis(pixels, 0, -1) if series.axes == "SYX" else pixels
        if kind == "PALETTE" and page.colormap is not None:
            pixels = page.colormap.T[pixels]
        elif kind == "MINISWHITE":
            pixels = ~pixels
        elif kind == "SEPARATED" and pixels.shape[2] == 4 and pixels.dtype.kind == "u":
            white = np.float32(np.iinfo(pixels.dtype).max)
            pixels = np.rint(~pixels[..., :3] * (~pixels[..., 3:] / white)).astype(pixels.dtype)
        elif kind not in ("MINISBLACK", "RGB") and (kind, page.compression) != ("YCBCR", 7):
            raise ShadowError(f"This TIFF's colours are {kind}; save it as RGB or grey.")
        tags = [page.tags[code] for code in GEO_TAGS if code in page.tags]
        return PhotoFile(
            _upright(pixels, page.tags.valueof(ORIENTATION, 1)),
            profile=None if kind == "SEPARATED" else page.iccprofile,
            geo_tags=[(tag.code, tag.dtype, tag.count, tag.value, True) for tag in tags],
        )


def _swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def write_photo(path: Path, photo: PhotoFile) -> None:
    """Write in the format that the suffix names, if that format can hold the pixels."""
    suffix = path.suffix.lower()
    with writing(path) as file:
        if suffix in TIFF_SUFFIXES:
            _write_tiff(file, photo)
        else:
            with naming(path):
                file.write(_encode_picture(suffix, photo))


def _write_tiff(file: BinaryIO, photo: PhotoFile) -> None:
    import tifffile

    channels = np.atleast_3d(photo.pixels).shape[2]
    tifffile.imwrite(
        file,
        photo.pixels,
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if channels in (2, 4) else None,
        compression="zlib",
        compressionargs={"level": 1},
        iccprofile=photo.profile,
        extratags=photo.geo_tags,
        metadata=None,
    )


def _encode_picture(suffix: str, photo: PhotoFile) -> bytes:
    pixels, is_png = photo.pixels, suffix == ".png"
    depths, channels = (("uint8", "uint16"), (1, 3, 4)) if is_png else (("uint8",), (1, 3))
    if pixels.dtype.name not in depths or np.atleast_3d(pixels).shape[2] not in channels:
        raise ShadowError(f"{suffix} cannot hold this photo's bit depth or alpha; use tif.")
    blocks = {cv2.IMAGE_METADATA_EXIF: photo.exif, cv2.IMAGE_METADATA_ICCP: photo.profile}
    metadata = {kind: np.frombuffer(block, np.uint8) for kind, block in blocks.items() if block}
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


def write_mask(path: Path, mask: np.ndarray) -> None:
    write_photo(path, PhotoFile(mask.view(np.uint8) * np.uint8(255)))


def write_fraction(path: Path, values: np.ndarray) -> None:
    """A probability or a matte as a 16-bit image."""
    write_photo(path, PhotoFile(np.rint(values * 65535).astype(np.uint16)))
