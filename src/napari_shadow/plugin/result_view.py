"""How a result is shown beside its photo: the wipe, and the layers that lie over it."""

from typing import Any

from magicgui.widgets import CheckBox, Slider
from qtpy.QtCore import QTimer

from napari_shadow.plugin import layers, outputs, roles, screen

WIPE_DELAY_MS = 15  # a drag moves the slider more often than a large photo can be drawn


class ResultView:
    def __init__(self, panel: Any) -> None:
        self.panel, self.viewer = panel, panel.viewer
        self.before = CheckBox(text="Show before", tooltip="Flip between the photo and the result")
        self.wipe = Slider(
            label="Wipe", min=0, max=100, tooltip="Show the photo as it was on the left, in percent"
        )
        self._timer = QTimer(panel.native, singleShot=True, interval=WIPE_DELAY_MS)
        self._timer.timeout.connect(self._draw_wipe)
        self.before.changed.connect(self._flip)
        self.wipe.changed.connect(self.wipe_soon)

    def wipe_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def refresh(self) -> None:
        source = self.panel.source()
        result = self.panel.on_screen(source, roles.RESULT)
        self.before.enabled = result is not None
        self.wipe.enabled = self.panel.output(source, roles.RESULT) is not None
        with self.before.changed.blocked():
            self.before.value = result is not None and not result.visible

    def arrange(self, source: Any, shown: dict[str, bool], mask: Any) -> None:
        """The result goes on top, under the layers whose roles are `shown`. The rest are hidden."""
        outputs.style_mask(self.viewer, source)
        found = {role: self.panel.output(source, role) for role in shown}
        for role, layer in found.items():
            if not shown[role]:
                screen.set_visible(layer, False)
        before = self.panel.output(source, roles.BEFORE) if self.wipe.value else None
        above = [layer for role, layer in found.items() if shown[role]]
        others = [mask] if shown[roles.MASK] and mask not in above else []
        result = self.panel.output(source, roles.RESULT)
        screen.stack_on_top(self.viewer, [result, before, *others, *above])
        self.wipe_soon()

    def _flip(self) -> None:
        result = self.panel.on_screen(self.panel.source(), roles.RESULT)
        screen.set_visible(result, not self.before.value)

    def _draw_wipe(self) -> None:
        """napari cannot clip a 2-D layer, so the left of the photo is laid over the result."""
        source = self.panel.source()
        result, before = (self.panel.output(source, x) for x in (roles.RESULT, roles.BEFORE))
        if result is None or not self.wipe.value:
            screen.set_visible(before, False)
            return
        pixels = layers.finest(source)
        width = max(1, round(pixels.shape[1] * self.wipe.value / 100))
        if before is None or before.data.shape[1] != width:
            style = {"contrast_limits": source.contrast_limits, "gamma": source.gamma}
            with self.panel.workspace.keeping_selection():
                before = outputs.show_image(
                    self.viewer, source, roles.BEFORE, pixels[:, :width], **style
                )
                place, now = (self.viewer.layers.index(x) for x in (result, before))
                if now != place + 1:
                    self.viewer.layers.move(now, place + 1)
        screen.set_visible(before, True)
