"""What the widgets' Matplotlib plots share."""

from typing import Any

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure

INK = "#8d939a"  # legible on napari's dark and light themes
ACCENT = "#ff5252"


class Plot(FigureCanvasQTAgg):
    def __init__(self, height: int) -> None:
        super().__init__(Figure(figsize=(3, height / 100), facecolor="none"))
        self.setStyleSheet("background: transparent")
        self.setMinimumHeight(height)

    def add_axes(self, place: tuple[float, float, float, float], across: str, up: str) -> Any:
        axes = self.figure.add_axes(place, facecolor="none")
        axes.set_xlabel(across, color=INK, fontsize=8, labelpad=1)
        axes.set_ylabel(up, color=INK, fontsize=8, labelpad=1)
        axes.tick_params(colors=INK, labelsize=7)
        axes.locator_params(nbins=4)  # drawing labels is most of the cost
        axes.spines[:].set_color(INK)
        return axes
