"""What the widgets' buttons do to a large picture."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import ref

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import parse_bands
from napari_shadow.engine.views import fits_one_view
from napari_shadow.io.sources import Source, lazy_source
from napari_shadow.plugin import frames, layers, roles
from napari_shadow.plugin.large.levels import is_streamed, levels_of, mosaic_of
from napari_shadow.plugin.large.opening import UNKNOWN_COLOURS
from napari_shadow.plugin.large.paintwork import Paintwork
from napari_shadow.plugin.origins import identity
from napari_shadow.plugin.state import has_state, state_of

if TYPE_CHECKING:
    from napari_shadow.plugin.large.follower import Follower

ONLY_TWO_WIDGETS = (
    "This widget is not available on a picture this large. Save its mask with Save result…, and "
    "give that to the command line."
)


def is_large(viewer: Any, photo: Any) -> bool:
    """Work that was begun on full-size layers, as all of release 0.1's was, goes on with them."""
    if photo is None:
        return False
    if is_begun(photo):
        return True
    has_layers = any(layers.output(viewer, photo, role) for role in roles.PREVIEWS)
    return not has_layers and not fits_one_view(frames.with_all_bands(photo).data.shape)


def is_begun(photo: Any) -> bool:
    return bool(mosaic_of(photo) or (has_state(photo) and state_of(photo).paintwork))


def follower_of(photo: Any) -> Follower | None:
    return state_of(photo).follower if photo is not None and has_state(photo) else None


def unavailable(what: str) -> str:
    return f"{what} is not available in the window on a picture this large."


def refuse(viewer: Any, photo: Any, what: str) -> None:
    if is_large(viewer, photo):
        raise ShadowError(unavailable(what))


def choose_bands(photo: Any, text: str) -> None:
    """A mosaic's layer takes the bands itself, where another photo gets a layer of them."""
    mosaic, bands = mosaic_of(photo), parse_bands(text)
    assert mosaic
    if bands and bands != mosaic.bands:
        levels = levels_of(replace(mosaic, bands=bands))
        if follower := follower_of(photo):
            follower.withdraw()
        photo.data = levels
    elif mosaic.bands == UNKNOWN_COLOURS:
        count = len(mosaic.corner.bands)
        raise ShadowError(f"This layer has {count} bands; give R, G and B under Expert settings.")


def _source_of(viewer: Any, photo: Any) -> Source:
    if mosaic := mosaic_of(photo):
        return mosaic
    stack = frames.with_all_bands(photo)
    is_pyramid = photo.multiscale and not stack.bands
    levels = list(photo.data) if is_pyramid else [stack.data]
    return lazy_source(levels, stack.bands, stack.alpha, **frames.stated_tone(viewer, photo))


def _follower(viewer: Any, photo: Any) -> Follower:
    from napari_shadow.plugin.large.follower import Follower

    state = state_of(photo)
    if state.follower is None:
        source = _source_of(viewer, photo)
        if state.paintwork is None or state.paintwork.shape != source.shape:
            state.paintwork = Paintwork(source.shape)
        state.follower = Follower(viewer, photo, source, state.paintwork)
    return state.follower


def _give_up_previews(photo: Any, what: str) -> None:
    """For work that takes the picture in one piece, which a photo in memory allows."""
    state, reason = state_of(photo), f"{what} needs the picture in one piece"
    if is_streamed(photo):
        raise ShadowError(f"{reason}, and the window never holds all of this one.")
    if state.paintwork and (state.paintwork.strokes.patches or state.paintwork.edits.patches):
        raise ShadowError(f"{reason}, which would lose your paint; press Discard my edits first.")
    if state.follower:
        state.follower.withdraw()
    state.paintwork = None


def _tell(panel: Any, photo: Any, message: str) -> None:
    if (
        (panel := panel()) is not None
        and panel.runner.alive
        and panel.source_id() == identity(photo)
    ):
        panel.tell(photo, message)


def show(
    panel: Any,
    photo: Any,
    role: str,
    *,
    with_mask: bool = True,
    has_own_mask: bool = False,
    **changes: Any,
) -> bool:
    """Show the mask or the result on screen. `changes` are the widget's share of the Choices.

    False if the photo is not one to preview, and the widget should work on all of it.
    """
    from napari_shadow.engine.choices import Choices

    if not is_large(panel.viewer, photo):
        return False
    known = follower_of(photo)
    choices = replace(known.choices if known else Choices(), **changes)
    choices.check()
    if choices.needs_one_view or has_own_mask:
        _give_up_previews(photo, "A mask of your choice" if has_own_mask else "This method")
        return False
    panel.store_settings(photo)
    follower, state_of(photo).is_saved = _follower(panel.viewer, photo), False
    follower.tell("")
    follower.tell = partial(_tell, ref(panel), photo)
    follower.tell("Looking at the part on screen…")
    follower.show(role, choices, with_mask=with_mask)
    return True


def take_brush(photo: Any, label: int) -> None:
    follower = state_of(photo).follower
    layer = follower.strokes_layer()
    follower.overlays.arrange(with_result=False, with_mask=True)
    follower.viewer.layers.selection.active = layer
    layer.selected_label, layer.mode = label, "paint"


def discard_paint(photo: Any) -> None:
    if follower := follower_of(photo):
        follower.discard_paint()
    elif paintwork := state_of(photo).paintwork:
        paintwork.clear()


def take_due(photo: Any, role: str) -> bool:
    """Whether reopened work had this preview, which is true once."""
    paintwork = state_of(photo).paintwork if photo is not None and has_state(photo) else None
    if paintwork is None or role not in paintwork.due:
        return False
    paintwork.due.remove(role)
    return True
