"""Shade against time, and the shade map, as pictures."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from napari_shadow.core.detection.result import NO_DIRECT_LIGHT
from napari_shadow.core.errors import ShadowError
from napari_shadow.io.photos import TIFF_SUFFIXES, write_photo_into
from napari_shadow.measuring.rows import Row
from napari_shadow.measuring.shade_map import ShadeMap

SUFFIXES = (".png", ".svg", ".pdf")
MOST_NAMED = 10  # lines; as many as Matplotlib has colours
MOST_MARKED = 60  # frames that are drawn as dots
SHADE_COLOURS = "viridis_r"  # yellow for sun
GREY = "#8d939a"


def check_picture_name(path: Path, *more: str) -> None:
    if path.suffix.lower() not in (allowed := (*more, *SUFFIXES)):
        raise ShadowError(f"The name {path} must end in one of {', '.join(allowed)}.")


@dataclass
class Course:
    """Each plot's shadow fraction through the frames, at 8 bytes a value."""

    times: list[Any] = field(default_factory=list)
    lacks_sun: list[bool] = field(default_factory=list)
    lines: dict[tuple[str, int], tuple[array, array]] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Course:
        course = cls()
        measured = (row for row in rows if row["unit"])
        for _, group in groupby(measured, lambda row: (row["photo"], row["frame"])):
            frame = list(group)
            for place, row in enumerate(frame):
                key = row["plot"], place  # plots may share a name
                frames, values = course.lines.setdefault(key, (array("i"), array("f")))
                frames.append(len(course.times))
                values.append(np.nan if (x := row["shadow_fraction"]) is None else 100 * x)
            course.times.append(frame[0]["time"])
            course.lacks_sun.append(any(row["status"] == NO_DIRECT_LIGHT for row in frame))
        return course

    def axis(self) -> tuple[np.ndarray, str]:
        if all(isinstance(time, str) for time in self.times):
            clocks = [datetime.fromisoformat(time).replace(tzinfo=None) for time in self.times]
            return np.array(clocks, "datetime64[ms]"), "Time"
        are_seconds = all(isinstance(time, int | float) for time in self.times)
        if are_seconds and (np.diff(self.times) > 0).all():
            is_long = self.times[-1] > 7200
            return np.divide(self.times, 3600 if is_long else 1), "Hours" if is_long else "Seconds"
        return np.arange(len(self.times)), "Picture"


def draw_course(axes: Any, rows: Iterable[Row]) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    course = Course.of(rows)
    times, label = course.axis()
    is_crowded, names = len(course.lines) > MOST_NAMED, []
    handles: list[Any] = []
    style = {"color": "C0", "alpha": 0.25, "linewidth": 0.6} if is_crowded else {}
    marker = "." if len(times) <= MOST_MARKED else None
    for (name, _), (frames, values) in course.lines.items():
        order = np.argsort(times[frames], kind="stable")
        (line,) = axes.plot(times[frames][order], np.take(values, order), marker=marker, **style)
        if not is_crowded or not handles:
            handles.append(line)
            names.append(f"{len(course.lines)} plots" if is_crowded else name or "whole picture")
    if any(course.lacks_sun):
        order = np.argsort(times, kind="stable")
        ends = np.repeat(times[order], 2)
        ends[1:-1] = np.repeat(times[order][:-1] + np.diff(times[order]) / 2, 2)
        where = np.repeat(np.take(course.lacks_sun, order), 2)
        handles.append(axes.fill_between(ends, 0, 100, where, color=GREY, alpha=0.25, linewidth=0))
        names.append(NO_DIRECT_LIGHT)
    if label == "Time":
        axes.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=9))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks))
    axes.set(xlabel=label, ylabel="Shade, %", ylim=(0, 100))
    axes.margins(x=0)
    for text in axes.legend(handles, names, fontsize="small", frameon=False).get_texts():
        text.set_parse_math(False)


def _new_figure() -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(8, 4.5), dpi=120, layout="constrained")


def write_chart(file: BinaryIO, path: Path, rows: Iterable[Row]) -> None:
    check_picture_name(path)
    figure = _new_figure()
    draw_course(figure.add_subplot(), rows)
    figure.savefig(file, format=path.suffix[1:].lower())


def write_map(file: BinaryIO, path: Path, shade: ShadeMap) -> None:
    """A TIFF holds the values. The other formats show them, with a scale."""
    check_picture_name(path, *sorted(TIFF_SUFFIXES))
    if path.suffix.lower() in TIFF_SUFFIXES:
        write_photo_into(file, path, shade.as_file())
        return
    values, top, label = 100 * shade.share, 100.0, "Shade, % of the time with sun"
    if shade.hours is not None and shade.sunny_hours:
        values, top = shade.hours, shade.sunny_hours
        label = f"Hours in shade, of {top:.3g} with sun"
    figure = _new_figure()
    axes = figure.add_subplot()
    axes.set_axis_off()
    figure.colorbar(axes.imshow(values, SHADE_COLOURS, vmin=0, vmax=top), label=label)
    figure.savefig(file, format=path.suffix[1:].lower(), bbox_inches="tight")
