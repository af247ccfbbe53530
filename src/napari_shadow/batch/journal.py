"""The record of what became of each photo, which lets a run resume, and its CSV."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_shadow.batch.recipe import Outcome, Recipe
from napari_shadow.core.detection.result import OK
from napari_shadow.io import sidecars
from napari_shadow.io.files import reading, stamp, write_or_step_aside
from napari_shadow.io.folders import InputFile
from napari_shadow.io.ledger import FOREIGN, OccupiedError, append_to_journal, read_journal
from napari_shadow.io.tables import to_csv, write_csv

VERSION = 2
TABLE = "shadows.csv"
COLUMNS = ("photo", "shadow_fraction", "expected_fraction", "method", "model", "status", "note")
TIMED_COLUMNS = (*COLUMNS, "frame", "time")  # if any row has one of those
Entry = dict[str, Any]


@dataclass
class Report:
    written: int = 0
    kept: int = 0  # done by an earlier run
    failures: list[str] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)

    def summary(self, folder: Path) -> str:
        kept = f", and kept {self.kept} from an earlier run" if self.kept else ""
        wrote = f"Wrote {self.written} result{'s' * (self.written != 1)} to {folder}{kept}."
        return " ".join([wrote, *sorted(self.notes)])


def _row_name(photo: str, frame: int | None) -> str:
    return photo if frame is None else f"{photo}/{frame:09}"


def _current(history: list[Entry]) -> dict[str, list[Entry]]:
    """The rows for each photo's name. A namesake's row stays for as long as its results do."""
    rows: dict[str, list[Entry]] = {}
    for entry in history:
        with suppress(LookupError, TypeError):
            source, names = entry["key"][1:2], {Path(path).name for path in entry["written"]}
            name = _row_name(entry["photo"], entry.get("frame"))
            if name != entry["photo"]:
                rows.pop(entry["photo"], None)  # an earlier failure of its whole video
            others = [
                row
                for row in rows.get(name, ())
                if row["written"]
                and row["key"][1:2] != source
                and names.isdisjoint(Path(path).name for path in row["written"])
            ]
            rows[name] = [*others, entry] if names or not others else others
    return rows


class Journal:
    def __init__(self, recipe: Recipe, *, overwrite: bool = False) -> None:
        self.recipe, self.overwrite = recipe, overwrite
        self.fingerprint = recipe.fingerprint()
        self.report = Report()
        self.earlier = _current(read_journal(recipe.output))

    def key(self, source: InputFile, mask: Path | None) -> list[Any]:
        key = [self.fingerprint, str(source.path), stamp(source.path), mask and stamp(mask)]
        beside = [file for path in (source.path, mask) if path for file in sidecars.beside(path)]
        return [*key, *map(stamp, beside)]

    def _finished(self, source: InputFile) -> list[Entry]:
        entries = self.earlier.get(_row_name(source.title, source.frame), ())
        return [entry for entry in entries if entry["written"]]

    def keeps(self, source: InputFile, key: list[Any]) -> bool:
        """Whether an earlier run has done it, which the report then counts."""
        is_done = any(
            (entry["name"], entry["key"]) == (source.name.as_posix(), key)
            and all(stamp(Path(path)) == kept for path, kept in entry["written"].items())
            for entry in self._finished(source)
        )
        self.report.kept += is_done
        return is_done

    def record(self, source: InputFile, key: list[Any], done: Outcome) -> None:
        self.report.written += not done.problem
        self.report.failures += filter(None, [done.problem])
        self.report.notes.update(done.notes)
        if done.status != OK:
            self.report.notes.add(f'The table gives some photos the status "{done.status}".')
        if done.is_refused and self._finished(source):
            return  # the earlier result was kept, and so is its row
        recipe = self.recipe
        masks = "given masks" if recipe.masks else recipe.detector if recipe.needs_mask else None
        entry = {
            "version": VERSION,
            "name": source.name.as_posix(),
            "key": key,
            "written": {str(path): stamp(path) for path in done.written},
            "photo": source.title,
            "frame": source.frame,
            "time": done.time,
            "shadow_fraction": done.fraction,
            "expected_fraction": done.expected_fraction,
            "method": " + ".join(filter(None, [masks, recipe.remover])),
            "model": Path(recipe.model).name if recipe.model else "bundled",
            "status": done.problem or done.status,
            "note": " ".join(done.notes),
        }
        append_to_journal(recipe.output, entry)

    def write_table(self) -> Path:
        """Where it went, which is beside TABLE if that is locked or holds someone's edits."""

        def write(path: Path) -> None:
            found = b""
            if os.path.lexists(path) and not self.overwrite:
                with reading(path, "a table") as file:
                    found = file.read()
            history = read_journal(self.recipe.output)  # other runs may be writing here too
            ours = b"".join(to_csv(columns, history) for columns in (COLUMNS, TIMED_COLUMNS))
            if not set(found.splitlines()) <= set(ours.splitlines()):
                raise OccupiedError(path, FOREIGN)
            rows = _current(history)
            table = [row for name in sorted(rows) for row in rows[name]]
            is_timed = any(row.get(x) is not None for row in table for x in ("frame", "time"))
            write_csv(path, TIMED_COLUMNS if is_timed else COLUMNS, table)

        return write_or_step_aside(self.recipe.output / TABLE, write)
