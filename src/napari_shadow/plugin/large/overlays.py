"""Ordinary layers that each hold one finished frame of a large picture, and lie where it does.

napari cannot paint on a multiscale layer, and would save a lazy one's missing tiles as blank.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

from napari_shadow.engine.previews import Frame
from napari_shadow.plugin import edits, layers, outline, outputs, roles, screen
from napari_shadow.plugin.large.paintwork import Paintwork
from napari_shadow.plugin.origins import KEY, Origin, identity

BRUSH_SIZE = 16


class Overlays:
    """`changed` is called when the user has changed the paintwork."""

    def __init__(
        self, viewer: Any, photo: Any, paintwork: Paintwork, changed: Callable[[], None]
    ) -> None:
        self.viewer, self.photo, self.paintwork, self._changed = viewer, photo, paintwork, changed
        self.frames: dict[str, Frame] = {}

    def layer(self, role: str) -> Any:
        return layers.output(self.viewer, self.photo, roles.PREVIEWS[role])

    def is_being_painted(self) -> bool:
        """A layer must keep its contents and its place until the stroke on it ends."""
        is_pressed = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        return is_pressed and any(self._fresh_paint(role) is not None for role in self.frames)

    def show(self, role: str, frame: Frame, values: np.ndarray) -> Any:
        layer = self.layer(role)
        if layer is None:
            layer = self._add(role, frame, values)
        else:
            layer.data = values
            if frame != self.frames[role]:
                self._place(layer, frame)
        self.frames[role] = frame
        if isinstance(layer, Labels):
            _take_as_unpainted(layer)
        return layer

    def show_strokes(self, frame: Frame) -> Any:
        strokes = self.paintwork.strokes.reduced(frame.step)
        return self.show(roles.STROKES, frame, strokes[frame.window])

    def place_again(self) -> None:
        for role, frame in self.frames.items():
            if (layer := self.layer(role)) is not None:
                self._place(layer, frame)

    def arrange(self, with_result: bool, with_mask: bool) -> None:
        result, *marks = map(self.layer, (roles.RESULT, roles.MASK, roles.STROKES))
        if marks[0] is not None:
            outline.set_outline(marks[0], result is not None)
        for layer in () if with_mask else marks:
            screen.set_visible(layer, False)
        screen.stack_on_top(self.viewer, [result] * with_result + marks * with_mask)

    def take_paint(self, _: Any = None) -> None:
        for role, frame in self.frames.items():
            if (reached := self._fresh_paint(role)) is not None:
                add = self.paintwork.stroke if role == roles.STROKES else self.paintwork.edit
                add(frame, (layer := self.layer(role)).data, reached)
                _take_as_unpainted(layer)
                self._changed()

    def _fresh_paint(self, role: str) -> np.ndarray | None:
        if (layer := self.layer(role)) is None or not edits.is_editable(layer):
            return None
        reached = edits.edited(layer.data, layer.metadata[KEY])
        return reached if reached.any() else None

    def _add(self, role: str, frame: Frame, values: np.ndarray) -> Any:
        style = {"name": f"{self.photo.name} {roles.PREVIEWS[role]}", **self._placement(frame)}
        if role == roles.RESULT:
            layer = Image(values, rgb=True, gamma=self.photo.gamma, **style)
        else:
            opacity = outline.FILL_OPACITY if role == roles.MASK else outputs.MARKS_OPACITY
            layer = Labels(values, opacity=opacity, **roles.label_colours(role), **style)
            layer.brush_size = BRUSH_SIZE
            edits.record_painting(layer)
            layer.events.paint.connect(self.take_paint)
            # napari's own history is of pixels, which are other places once the frame has moved.
            layer.undo = partial(self._step, self.paintwork.undo)
            layer.redo = partial(self._step, self.paintwork.redo)
        layer.metadata[KEY] = Origin(identity(layer), identity(self.photo), roles.PREVIEWS[role])
        with screen.keeping_tool(self.viewer):
            return self.viewer.add_layer(layer)

    def _step(self, move: Callable[[], None]) -> None:
        move()
        self._changed()

    def _placement(self, frame: Frame) -> dict[str, Any]:
        """By its scale and not its affine, since the brush's cursor goes by that."""
        placement = outputs.placement_of(self.photo)
        first = [side.start * frame.step + (frame.step - 1) / 2 for side in frame.window]
        to_physical = np.linalg.inv(placement["affine"]) @ layers.to_world(self.photo)
        scale = np.multiply(placement["scale"], frame.step)
        return placement | {"scale": scale, "translate": (to_physical @ [*first, 1])[:2]}

    def _place(self, layer: Any, frame: Frame) -> None:
        for name, value in self._placement(frame).items():
            present = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
            if not np.array_equal(present, value):
                setattr(layer, name, value)
        if isinstance(layer, Labels):
            layer.brush_size = layer.brush_size  # which redraws the cursor at the new scale


def _take_as_unpainted(layer: Any) -> None:
    record = layer.metadata[KEY]
    record.unedited, record.painted = np.array(layer.data), None
