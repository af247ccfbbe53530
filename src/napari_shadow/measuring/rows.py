"""From a plot's sums to its row of the table."""

from typing import Any

from napari_shadow.core.detection.result import NO_DIRECT_LIGHT
from napari_shadow.io.series import Frame
from napari_shadow.measuring.sums import Sums, Survey

Row = dict[str, Any]
OUTSIDE, NO_DATA, NO_AREA = "outside the picture", "no data", "no area"
COLUMNS = (
    *("photo", "frame", "time", "plot", "area", "shadow_area", "unit"),
    *("shadow_fraction", "expected_fraction", "covered_fraction", "status"),
)
DIGITS = 10  # enough for a square centimetre in a hundred hectares


def heading(frame: Frame) -> Row:
    known = {"photo": frame.photo, "frame": frame.index, "time": frame.written_time}
    return dict.fromkeys(COLUMNS) | known


def _ratio(part: float, whole: float) -> float | None:
    return float(f"{part / whole:.{DIGITS}g}") if whole else None


def measured(survey: Survey, sums: Sums, plot: int, status: str, has_probability: bool) -> Row:
    """`status` is the picture's. Without direct light, nothing is said about shade."""
    area, outline, scale = sums.area[plot], survey.outlines[plot], 1 / survey.ground.pixel_area
    if not area:
        inside = survey.is_inside(plot)
        status = NO_AREA if not len(outline.edges) else NO_DATA if inside else OUTSIDE
    has_sun = bool(area) and status != NO_DIRECT_LIGHT
    row: Row = {
        "area": _ratio(area, scale),
        "shadow_area": _ratio(sums.shaded[plot], scale * has_sun),
        "unit": survey.ground.unit,
        "shadow_fraction": _ratio(sums.shaded[plot], area * has_sun),
        "expected_fraction": _ratio(sums.expected[plot], area * has_sun * has_probability),
        "covered_fraction": _ratio(sums.pixels[plot], max(outline.area, sums.pixels[plot])),
        "status": status,
    }
    pairs = zip(survey.quantities.names, sums.totals[plot], sums.weights[plot], strict=True)
    for name, (total, sunlit), (weight, sunlit_weight) in pairs:
        row[f"mean_{name}"] = _ratio(total, weight)
        row[f"sunlit_{name}"] = _ratio(sunlit, sunlit_weight * has_sun)
    return row
