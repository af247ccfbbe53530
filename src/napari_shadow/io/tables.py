"""CSV files in which users' text stays text."""

import codecs
import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from napari_shadow.io.files import writing


def _cell(value: object, digits: int = 6) -> object:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    # Spreadsheets run a cell that starts like a formula.
    is_risky = isinstance(value, str) and value.lstrip(" ").startswith(
        ("=", "+", "-", "@", "\t", "\r")
    )
    return f"'{value}" if is_risky else value


def stream_csv(
    file: BinaryIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]], digits: int = 6
) -> None:
    # The mark at the start tells Excel that it is UTF-8.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file, "replace"))
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column), digits) for column in columns] for row in rows)


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    stream_csv(file := io.BytesIO(), columns, rows)
    return file.getvalue()


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with writing(path) as file:
        stream_csv(file, columns, rows)
