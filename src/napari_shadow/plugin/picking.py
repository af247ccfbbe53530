"""Clicking on shadows: to include or exclude one, or to give it settings of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.plugin import screen
from napari_shadow.plugin.controls import tool_button
from napari_shadow.plugin.picks import Pick, shadow_at

CLICK_SLACK = 4  # screen pixels that the mouse may move; more is a drag, which pans
LEFT_BUTTON = 1


class ClickTools:
    """Two buttons, of which one at most is on. It then gets the clicks on the canvas."""

    def __init__(
        self, viewer: Any, changed: Callable[[], None], clicked: Callable[[Any], None]
    ) -> None:
        self.viewer, self._changed, self._clicked = viewer, changed, clicked
        self.pick = tool_button("Pick shadows", "Click a shadow to include or exclude it")
        self.single = tool_button(
            "Adjust one shadow", "Click a shadow, and set Strength, Warmth and Tint for it alone"
        )
        self.pick.native.toggled.connect(lambda is_on: self._toggled(is_on, self.single))
        self.single.native.toggled.connect(lambda is_on: self._toggled(is_on, self.pick))

    @property
    def is_on(self) -> bool:
        return bool(self.pick.value or self.single.value)

    def switch_off(self) -> None:
        for button in (self.pick, self.single):
            button.native.setChecked(False)

    def _toggled(self, is_on: bool, other: Any) -> None:
        if is_on:
            other.native.setChecked(False)
            screen.put_tool_down(self.viewer)
        callbacks = self.viewer.mouse_drag_callbacks
        if self._on_press in callbacks:
            callbacks.remove(self._on_press)
        if self.is_on:
            callbacks.append(self._on_press)
        self._changed()

    def _on_press(self, _: Any, event: Any) -> Iterator[None]:
        start, position, is_click = np.array(event.pos), event.position, event.button == LEFT_BUTTON
        yield
        while event.type == "mouse_move":
            is_click &= bool(np.abs(event.pos - start).max() <= CLICK_SLACK)
            yield
        if is_click:
            self._clicked(position)


def pick_under(
    source: Any, position: Any, mask: np.ndarray, picks: list[Pick]
) -> tuple[Pick, list[Pick]]:
    """What has been said of the shadow at a world position, and the picks on the other shadows."""
    row, column = np.rint(source.world_to_data(position)).astype(int).tolist()
    if not (0 <= row < mask.shape[0] and 0 <= column < mask.shape[1] and mask[row, column]):
        raise ShadowError("There is no shadow there. Click inside an outline.")
    shadow = shadow_at(mask, (row, column))
    own = [pick for pick in picks if shadow[pick.place]]
    others = [pick for pick in picks if pick.says_anything and not shadow[pick.place]]
    return replace(own[-1], place=(row, column)) if own else Pick((row, column)), others
