"""Which mask the Remove shadows widget relights."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox
from napari.layers import Image, Labels

from napari_shadow.plugin import edits, layers, matte, roles
from napari_shadow.plugin.origins import identity, origin
from napari_shadow.plugin.picks import read_picks
from napari_shadow.plugin.relighting import Choice
from napari_shadow.plugin.state import has_state, state_of

AUTOMATIC, PICKED = "automatic", "picked"
OWN_MASK = (AUTOMATIC, PICKED)
SETTING = "mask"


def read_mask(layer: Any) -> np.ndarray:
    return matte.read_matte(layer) if matte.is_matte(layer) else layers.mask_values(layer)


class MaskChoice:
    def __init__(
        self, viewer: Any, source: Callable[[], Any], uses_matte: Callable[[], bool]
    ) -> None:
        self.viewer, self._source, self._uses_matte = viewer, source, uses_matte
        self.box = ComboBox(
            label="Mask",
            choices=self._choices,
            tooltip="Automatic takes the cast shadows of this photo's mask, and all that you added "
            "to it. Choose the mask itself to relight all of its shade",
        )

    def _choices(self, _: Any = None) -> list[tuple[str, str]]:
        source = self._source()

        def fits(layer: Any) -> bool:
            if record := origin(layer):
                is_own = source is not None and record.source == identity(source)
                return is_own and record.role in (roles.MASK, roles.MATTE)
            is_grey = isinstance(layer, Image) and not layer.rgb
            return (is_grey or isinstance(layer, Labels)) and layer is not source

        masks = [(x.name, identity(x)) for x in reversed(list(self.viewer.layers)) if fits(x)]
        return [("Automatic", AUTOMATIC), ("Only the shadows I pick", PICKED), *masks]

    def _setting(self) -> str:
        """The photo's own layers are noted by role, since their ids change when work reopens."""
        chosen = layers.find(self.viewer, self.box.value)
        record = None if chosen is None else origin(chosen)
        return record.role if record else self.box.value

    def store(self, source: Any) -> None:
        state_of(source).settings[SETTING] = self._setting()

    def recall(self, source: Any) -> None:
        """A mask chosen for one photo is never applied to the next."""
        is_known = source is not None and has_state(source)
        kept = state_of(source).settings.get(SETTING, "") if is_known else ""
        own = layers.output(self.viewer, source, kept) if kept else None
        kept = kept if own is None else identity(own)
        with self.box.changed.blocked():
            self.box.reset_choices()
            self.box.value = kept if kept in self.box.choices else AUTOMATIC

    def layer(self, source: Any) -> Any:
        if self.box.value not in OWN_MASK:
            chosen = layers.find(self.viewer, self.box.value)
            record = None if chosen is None else origin(chosen)
            if not (record and record.stale):
                return chosen
        soft = layers.output(self.viewer, source, roles.MATTE)
        if soft is not None and self._uses_matte() and edits.is_edited(soft):
            return soft
        return layers.output(self.viewer, source, roles.MASK)

    def read(self, source: Any, needs_mask: bool) -> Choice:
        if self.box.value == AUTOMATIC and not needs_mask:
            return Choice()
        layer = self.layer(source)
        picks = layers.output(self.viewer, source, roles.PICKS)
        choice = Choice(
            None if layer is None else read_mask(layer),
            tuple(read_picks(picks, layers.finest(source).shape)),
            self.box.value == PICKED,
        )
        record = origin(layer) if layer is not None and self.box.value == AUTOMATIC else None
        if not (record and edits.is_editable(layer) and record.removal_zone is not None):
            return choice
        strokes = layers.output(self.viewer, source, roles.STROKES)
        return replace(
            choice,
            zone=record.removal_zone,
            painted=edits.edited(layer.data, record),
            strokes=None if strokes is None else np.array(strokes.data),
        )

    def fingerprint(self, source: Any) -> str:
        """Changes when the mask does. napari's events cannot tell an undo from a redraw."""
        layer = self.layer(source)
        is_readable = isinstance(layer, Labels) and type(layer.data) is np.ndarray
        checksum = zlib.crc32(np.ascontiguousarray(layer.data).data) if is_readable else 0
        return f"{self._setting()} {checksum}"
