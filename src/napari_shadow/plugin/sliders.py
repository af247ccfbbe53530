"""The sliders that the widgets for one photo share with Process folder."""

from dataclasses import astuple

from magicgui.widgets import FloatSlider

from napari_shadow.core.removal.lighting import STRONGEST, Adjustment


def sensitivity_slider() -> FloatSlider:
    tooltip = "Higher marks fainter and less certain shadows"
    return FloatSlider(
        label="Sensitivity", value=0.5, min=0.02, max=0.98, step=0.01, tooltip=tooltip
    )


class AdjustmentSliders:
    def __init__(self) -> None:
        colour = "The colour of the restored light, from"
        self.widgets = self.strength, self.balance, self.tint = [
            FloatSlider(label=label, value=value, min=low, max=high, step=0.01, tooltip=tooltip)
            for label, value, low, high, tooltip in (
                ("Strength", 1, 0, STRONGEST, "0 leaves the shadow, and 1 removes it"),
                ("Warmth", 0, -1, 1, f"{colour} cool to warm"),
                ("Tint", 0, -1, 1, f"{colour} green to magenta"),
            )
        ]

    def read(self) -> Adjustment:
        return Adjustment(*(slider.value for slider in self.widgets))

    def set_quietly(self, adjustment: Adjustment) -> None:
        for slider, value in zip(self.widgets, astuple(adjustment), strict=True):
            with slider.changed.blocked():
                slider.value = value

    def set_visible(self, visible: bool) -> None:
        for slider in self.widgets:
            slider.visible = visible
