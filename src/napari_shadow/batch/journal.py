"""The record of what became of each photo, which lets a run resume, and its CSV."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_shadow.batch.recipe import Outcome, Recipe
from napari_shadow.io import sidecars
from napari_shadow.io.files import reading, stamp, write_or_step_aside, writing
from napari_shadow.io.folders import InputFile
from napari_shadow.io.ledger import FOREIGN, OccupiedError, append_to_journal, read_journal
from napari_shadow.io.tables import to_csv

VERSION = 2
TABLE = "shadows.csv"
COLUMNS = ("photo", "shadow_fraction", "expected_fraction", "method", "model", "status", "note")
Entry = dict[str, Any]


def _photo(source: InputFile) -> str:
    return source.name.with_name(source.path.name).as_posix()


def _current(history: list[Entry]) -> dict[str, list[Entry]]:
    """The rows for each photo's name. A namesake's row stays for as long as its results do."""
    rows: dict[str, list[Entry]] = {}
    for entry in history:
        with suppress(LookupError, TypeError):
            source, names = entry["key"][1:2], {Path(path).name for path in entry["written"]}
            others = [
                row
                for row in rows.get(entry["photo"], ())
                if row["written"]
                and row["key"][1:2] != source
                and names.isdisjoint(Path(path).name for path in row["written"])
            ]
            rows[entry["photo"]] = [*others, entry] if names or not others else others
    return rows


class Journal:
    def __init__(self, recipe: Recipe, *, overwrite: bool = False) -> None:
        self.recipe, self.overwrite = recipe, overwrite
        self.fingerprint = recipe.fingerprint()
        self.earlier = _current(read_journal(recipe.output))

    def key(self, source: InputFile, mask: Path | None) -> list[Any]:
        key = [self.fingerprint, str(source.path), stamp(source.path), mask and stamp(mask)]
        beside = [file for path in (source.path, mask) if path for file in sidecars.beside(path)]
        return [*key, *map(stamp, beside)]

    def _finished(self, source: InputFile) -> list[Entry]:
        return [entry for entry in self.earlier.get(_photo(source), ()) if entry["written"]]

    def is_done(self, source: InputFile, key: list[Any]) -> bool:
        return any(
            (entry["name"], entry["key"]) == (source.name.as_posix(), key)
            and all(stamp(Path(path)) == kept for path, kept in entry["written"].items())
            for entry in self._finished(source)
        )

    def record(self, source: InputFile, key: list[Any], done: Outcome) -> None:
        if done.is_refused and self._finished(source):
            return  # the earlier result was kept, and so is its row
        recipe = self.recipe
        masks = "given masks" if recipe.masks else recipe.detector if recipe.needs_mask else None
        entry = {
            "version": VERSION,
            "name": source.name.as_posix(),
            "key": key,
            "written": {str(path): stamp(path) for path in done.written},
            "photo": _photo(source),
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
            if not set(found.splitlines()) <= set(to_csv(COLUMNS, history).splitlines()):
                raise OccupiedError(path, FOREIGN)
            rows = _current(history)
            with writing(path) as file:
                file.write(to_csv(COLUMNS, (row for name in sorted(rows) for row in rows[name])))

        return write_or_step_aside(self.recipe.output / TABLE, write)
