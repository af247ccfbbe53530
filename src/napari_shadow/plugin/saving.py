"""Save result…: the relit photo, the mask or the matte of the photo on screen."""

import re
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import PushButton

from napari_shadow.core.errors import ShadowError
from napari_shadow.io import photos, sidecars
from napari_shadow.io.pictures import JPEG_QUALITY
from napari_shadow.plugin import frames, layers, matte, result_files, roles, screen
from napari_shadow.plugin.large import actions as large
from napari_shadow.plugin.large.levels import is_streamed, mosaic_of
from napari_shadow.plugin.origins import KEY
from napari_shadow.plugin.panel import Panel
from napari_shadow.plugin.photo_layers import stored_orientation
from napari_shadow.plugin.result_files import Original
from napari_shadow.plugin.save_dialog import FORMATS, Offer, SaveDialog
from napari_shadow.plugin.state import state_of

TITLES = {roles.RESULT: "The relit photo", roles.MASK: "The mask", roles.MATTE: "The soft matte"}
LOSSLESS = ("PNG", "TIFF")
QUALITY = "quality"


def result_button(panel: Panel, role: str) -> PushButton:
    """Its dialog offers `role` first."""
    button = PushButton(
        text="Save result…", tooltip="Write the relit photo or the mask, with the file's metadata"
    )
    button.clicked.connect(lambda: panel.attempt(partial(ask_and_save, panel, role)))
    return button


def original_of(viewer: Any, source: Any) -> Original:
    whole, frame = screen.first_photo(viewer, source) or source, source.metadata.get(frames.KEY)
    if mosaic := mosaic_of(source):
        return Original(None, state_of(whole).path, mosaic.corner)
    state, stack = state_of(whole), frames.with_all_bands(source)
    path = state.path or (Path(whole.source.path) if whole.source.path else None)
    page = frame.index[0] if frame and frame.index else 0
    return Original(stack.data, path, state.file, page, stack.bands, stored_orientation(whole))


def _pixels(panel: Panel, source: Any, role: str) -> Callable[[], Any] | None:
    """Copies what the user can go on painting, and leaves the rest for the writing thread."""
    layer = panel.output(source, role)
    if role == roles.MATTE and not (layer is not None and layer.visible):
        exact = getattr(panel.earlier(source), "matte", None)
        return None if exact is None else partial(photos.fraction_pixels, exact)
    if layer is None:
        return None
    if role == roles.MASK:
        return partial(photos.mask_pixels, layers.mask_values(layer))
    if role == roles.MATTE:
        labels, record = np.array(layer.data), copy(layer.metadata[KEY])
        record.unedited, record.painted = copy(record.unedited), copy(record.painted)
        return lambda: photos.fraction_pixels(matte.combine(labels, record))
    bands = panel.output(source, roles.ALL_BANDS)
    if bands is None and frames.with_all_bands(source).bands:
        raise ShadowError("The layer of all bands is gone; press Remove shadows to make it again.")
    return (
        partial(np.asarray, layer.data) if bands is None else partial(np.moveaxis, bands.data, 0, 2)
    )


def save_result(
    panel: Panel, source: Any, role: str, path: Path, quality: int = JPEG_QUALITY
) -> None:
    def move_on() -> None:
        state_of(source).is_saved |= role != roles.MATTE
        panel.workspace.refresh_soon()

    pixels, original = _pixels(panel, source, role), original_of(panel.viewer, source)
    if role in _previewed(panel, source):
        follower = large.follower_of(source)
        from napari_shadow.plugin.large.export import export  # with all the batch code

        panel.save(path, export(follower, role, original, path, quality), move_on)
        return
    if pixels is None:
        raise _nothing_to_save(role)

    def write() -> str:
        if role == roles.RESULT:
            file, notes = result_files.relit_file(original, pixels())
        else:
            file, notes = result_files.drawn_file(original, pixels(), path.suffix.lower())
        return " ".join([*notes, *result_files.write(path, file, quality)])

    panel.save(path, write, move_on)


def _previewed(panel: Panel, source: Any) -> list[str]:
    """What a large picture shows a part of. It is computed whole as it is saved."""
    found = (
        role for role in (roles.RESULT, roles.MASK) if panel.on_screen(source, role) is not None
    )
    return list(found) if large.follower_of(source) else []


def _nothing_to_save(role: str) -> ShadowError:
    step = "Detect" if role == roles.MASK else "Remove"
    return ShadowError(f"{step} this photo's shadows first; there is nothing to save yet.")


def _offer(role: str, source: Any, original: Original, chosen: dict[str, Any]) -> Offer:
    """As the commands choose, unless the user chose otherwise for a photo of the same kind."""
    path, is_photo = original.path, role == roles.RESULT
    needs_tiff = bool(path and path.suffix.lower() in {*photos.TIFF_SUFFIXES, ".exr"})
    if is_photo:
        needs_tiff |= bool(original.bands) or source.dtype not in (np.uint8, np.uint16)
    elif original.file:
        needs_tiff = bool(original.file.place)
    else:
        needs_tiff |= bool(path and sidecars.beside(path))
    usual = "TIFF" if needs_tiff else chosen.get(role, "PNG")
    name = re.sub(r'[\\/:*?"<>|]', " ", source.name.rpartition("/")[2]).strip()
    stem = f"{name} {'mask' if role == roles.MASK else role}"
    if is_streamed(source):
        return Offer(role, TITLES[role], stem, ("TIFF",), "TIFF")
    return Offer(role, TITLES[role], stem, tuple(FORMATS) if is_photo else LOSSLESS, usual)


def ask_and_save(panel: Panel, first: str, source: Any) -> None:
    if panel.runner.busy:
        raise ShadowError("The result is still being computed; save it in a moment.")
    if first == roles.MATTE:
        large.refuse(panel.viewer, source, "The matte")
    ready = [role for role in TITLES if panel.output(source, role) is not None]
    ready = _previewed(panel, source) or ready
    if hasattr(panel.earlier(source), "matte") and roles.MATTE not in ready:
        ready.append(roles.MATTE)
    if not ready or (first == roles.MATTE and first not in ready):
        raise _nothing_to_save(first)
    workspace, original = panel.workspace, original_of(panel.viewer, source)
    chosen = workspace.save_choices
    ready.sort(key=lambda role: role != first)
    offers = [_offer(role, source, original, chosen) for role in ready]
    folder = workspace.save_folder or (original.path.parent if original.path else Path.cwd())
    quality = chosen.get(QUALITY, JPEG_QUALITY)
    dialog = SaveDialog(panel.native, offers, folder, quality, original.path)
    is_accepted = dialog.exec()
    dialog.deleteLater()
    if is_accepted:
        role, path = dialog.offer.role, dialog.path
        if dialog.format.currentText() != dialog.offer.usual_format:
            chosen[role] = dialog.format.currentText()
        workspace.save_folder, chosen[QUALITY] = path.parent, dialog.quality.value()
        save_result(panel, source, role, path, chosen[QUALITY])
