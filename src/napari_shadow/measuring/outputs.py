"""The files of a run. Each replaces only an unchanged file that an earlier run wrote."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

from napari_shadow.io.files import check_writable, digest, write_or_step_aside
from napari_shadow.io.ledger import Ledger
from napari_shadow.io.photos import TIFF_SUFFIXES
from napari_shadow.measuring import charts
from napari_shadow.measuring.table import Table, check_table_name


@dataclass(frozen=True)
class Outputs:
    table: Path
    chart: Path | None = None
    shade_map: Path | None = None
    overwrite: bool = False

    @property
    def paths(self) -> list[Path]:
        return list(filter(None, [self.table, self.chart, self.shade_map]))

    @cached_property
    def _ledgers(self) -> dict[Path, Ledger]:
        return {}

    def made(self, path: Path) -> bool:
        """Whether it is an earlier chart or map, which must not be taken for a frame."""
        if path.parent not in self._ledgers:
            self._ledgers[path.parent] = Ledger(path.parent)
        ledger = self._ledgers[path.parent]
        claims = ledger.claims_on(path, digest(path)) if ledger.knows_name(path) else []
        return any(claim.source is None for claim in claims)

    def check(self) -> None:
        """Refuse before long work, not after it."""
        check_table_name(self.table)
        if self.chart:
            charts.check_picture_name(self.chart)
        if self.shade_map:
            charts.check_picture_name(self.shade_map, *sorted(TIFF_SUFFIXES))
        for path in self.paths:
            check_writable(path)
            Ledger(path.parent, overwrite=self.overwrite).permit(None, [path]).check([path])

    def write(self, table: Table) -> list[Path]:
        written, shade = [self._write(self.table, table.write)], table.shade_map
        if self.chart:
            written.append(self._write(self.chart, partial(charts.write_chart, rows=table)))
        if self.shade_map and shade:
            written.append(self._write(self.shade_map, partial(charts.write_map, shade=shade)))
        return written

    def _write(self, path: Path, fill: Callable[[BinaryIO, Path], None]) -> Path:
        """A file that was locked or edited during the run must not cost the run's result."""

        def write(path: Path) -> None:
            permit = Ledger(path.parent, overwrite=self.overwrite).permit(None, [path])
            with permit.writing([path]) as files:
                fill(files[path], path)

        return write_or_step_aside(path, write)
