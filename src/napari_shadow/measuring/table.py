"""The rows of a run. They wait on disk, so that memory does not grow with a series."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO
from weakref import finalize

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.plots import Plot, Plots, require_geo_extra, write_geopackage
from napari_shadow.io.tables import stream_csv
from napari_shadow.measuring.placing import in_crs
from napari_shadow.measuring.rows import COLUMNS, DIGITS, Row
from napari_shadow.measuring.shade_map import ShadeMap

IN_MEMORY = 2**20  # bytes
BATCH = 5000  # rows
TEXTS = ("photo", "plot", "unit", "status")


def check_table_name(path: Path) -> None:
    if path.suffix.lower() == ".gpkg":
        require_geo_extra()
    elif path.suffix.lower() != ".csv":
        raise ShadowError(f"A table's name ends in .csv or .gpkg, which {path} does not.")


class Table:
    def __init__(self) -> None:
        self.columns: dict[str, type] = {name: str if name in TEXTS else float for name in COLUMNS}
        self.columns["frame"] = int
        self.notes: dict[str, None] = {}  # in order, and once each
        self.failures: list[str] = []
        self.shade_map: ShadeMap | None = None
        self.outlines: list[Plot] = []
        self.crs: Any = None
        self._length = 0
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115 (it lives as long as the table)
        finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Row]:
        return (row for _, row in self.numbered())

    def note(self, text: str | None) -> None:
        if text:
            self.notes[text] = None

    def add_outlines(self, plots: Plots) -> int:
        """Gives the number of the first, by which rows refer to them."""
        if not self.outlines:
            self.crs = plots.crs
        elif plots.crs and self.crs:
            plots = in_crs(plots, self.crs)
        elif plots.crs or self.crs:  # pixels and a map have no place in one layer
            plots = Plots([Plot(plot.name, []) for plot in plots.plots])
        self.outlines += plots.plots
        return len(self.outlines) - len(plots.plots)

    def add(self, row: Row, outline: int | None = None) -> None:
        self.columns |= {name: float for name in row if name not in self.columns}
        if isinstance(row["time"], str):
            self.columns["time"] = str
        self._file.seek(0, 2)
        self._file.write(json.dumps([outline, row]).encode() + b"\n")
        self._length += 1

    def numbered(self) -> Iterator[tuple[int | None, Row]]:
        """Each row, after the number of its outline. Every row has every column."""
        blank, position = dict.fromkeys(self.columns), 0
        for _ in range(self._length):
            self._file.seek(position)  # another reader may have moved it
            position += len(line := self._file.readline())
            outline, row = json.loads(line)
            yield outline, blank | row

    def write(self, file: BinaryIO, path: Path) -> None:
        """In the format that the suffix of `path` names."""
        check_table_name(path)
        if path.suffix.lower() == ".csv":
            stream_csv(file, list(self.columns), self, DIGITS)
            return
        features = (
            (Plot("", []) if outline is None else self.outlines[outline], row)
            for outline, row in self.numbered()
        )
        batches = iter(lambda: list(islice(features, BATCH)), [])
        write_geopackage(file, self.columns, batches, self.crs)
