"""A data set's `points.csv`: pixels labelled as shadow or lit, in place of whole masks."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.files import reading

COLUMNS = ("photo", "row", "column", "label")
LABELS = {"shadow": True, "lit": False}


class Point(NamedTuple):
    row: int
    column: int
    is_shadow: bool


def read_points(path: Path) -> dict[str, list[Point]]:
    """By the photo's name without its suffix."""
    points: dict[str, list[Point]] = {}
    with reading(path, "a CSV file in UTF-8") as file:
        table = csv.DictReader(io.StringIO(file.read().decode("utf-8-sig"), newline=""), restval="")
        if not set(COLUMNS) <= set(table.fieldnames or ()):
            raise ShadowError(f"It needs the columns {', '.join(COLUMNS)}.")
        for line in table:
            row, column, label = (line[key].strip().lower() for key in COLUMNS[1:])
            if not (row.isdecimal() and column.isdecimal() and label in LABELS):
                raise ShadowError(
                    f"Line {table.line_num} needs a row and a column, counted from 0, "
                    "and the label shadow or lit."
                )
            points.setdefault(line["photo"], []).append(Point(int(row), int(column), LABELS[label]))
    return points
