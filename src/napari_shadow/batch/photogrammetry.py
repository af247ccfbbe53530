"""Masks as photogrammetry programs look for them: black where they must ignore the photo."""

from collections import Counter
from pathlib import Path

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.folders import InputFile
from napari_shadow.io.photo_file import upright
from napari_shadow.io.photos import mask_pixels

# COLMAP's FAQ, "Mask image regions"; ODM's "Using Image Masks"; Metashape's default template.
NAMES = {"colmap": "{name}.png", "odm": "{stem}_mask.png", "metashape": "{stem}_mask.png"}
UNDOING = {6: 8, 8: 6}  # every other EXIF orientation undoes itself


def mask_name(program: str, file: InputFile) -> Path:
    return file.name.with_name(NAMES[program].format(name=file.path.name, stem=file.path.stem))


def keep_pixels(shade: np.ndarray, orientation: int) -> np.ndarray:
    """These programs work on a photo as it is stored, not turned upright by its EXIF."""
    return upright(mask_pixels(~shade), UNDOING.get(orientation, orientation))


def photos_among(files: list[InputFile], program: str) -> list[InputFile]:
    """Masks may lie beside their photos, as ODM asks, and are then not photos themselves."""
    masks = {file.path.with_name(mask_name(program, file).name) for file in files}
    photos = [file for file in files if file.path not in masks]
    names = Counter(str(mask_name(program, file)).casefold() for file in photos)
    if shared := [x.path for x in photos if names[str(mask_name(program, x)).casefold()] > 1]:
        raise ShadowError(
            f"{shared[0]} and {shared[1]} would share one mask; give only the files that "
            "the program will use."
        )
    return photos


def warning(files: list[InputFile], program: str) -> str | None:
    has_spaces = program == "odm" and any(" " in file.path.name for file in files)
    return "ODM ignores a mask whose name has a space; rename those photos." if has_spaces else None
