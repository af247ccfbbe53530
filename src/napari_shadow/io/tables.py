"""CSV files in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from napari_shadow.io.files import writing


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    # Spreadsheets run a cell that starts like a formula.
    is_risky = isinstance(value, str) and value.lstrip(" ").startswith(
        ("=", "+", "-", "@", "\t", "\r")
    )
    return f"'{value}" if is_risky else value


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")  # the mark tells Excel it is UTF-8


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with writing(path) as file:
        file.write(to_csv(columns, rows))
