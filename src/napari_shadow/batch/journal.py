"""The record of what an output folder holds, which lets a run resume, and its CSV."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_shadow.batch.recipe import Done, Recipe, stamp
from napari_shadow.core.errors import ShadowError
from napari_shadow.io.folders import Source
from napari_shadow.io.tables import write_csv

JOURNAL = ".napari-shadow.jsonl"
TABLE = "shadows.csv"
COLUMNS = ("photo", "shadow_fraction", "expected_fraction", "method", "model", "status", "note")


class Journal:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.path = recipe, recipe.output / JOURNAL
        self.fingerprint = recipe.fingerprint()
        self.entries: dict[str, dict[str, Any]] = {}
        self._read()

    def _read(self) -> None:
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            with suppress(ValueError, KeyError, TypeError):  # a kill can cut the last line short
                entry = json.loads(line)
                self.entries[entry["name"]] = entry

    def key(self, source: Source, mask: Path | None) -> list[Any]:
        return [self.fingerprint, str(source.path), stamp(source.path), mask and stamp(mask)]

    def is_done(self, source: Source, key: list[Any]) -> bool:
        entry = self.entries.get(source.name.as_posix())
        if not entry or entry.get("key") != key or not entry["written"]:
            return False
        return all(stamp(Path(path)) == kept for path, kept in entry["written"].items())

    def record(self, source: Source, key: list[Any], done: Done) -> None:
        recipe = self.recipe
        masks = "given masks" if recipe.masks else recipe.detector
        entry: dict[str, Any] = {
            "name": source.name.as_posix(),
            "key": key,
            "written": {str(path): stamp(path) for path in done.written},
            "photo": source.name.with_name(source.path.name).as_posix(),
            "shadow_fraction": done.fraction,
            "expected_fraction": done.expected_fraction,
            "method": f"{masks} + {recipe.remover}" if recipe.remover else masks,
            "model": Path(recipe.model).name if recipe.model else "bundled",
            "status": done.problem or "ok",
            "note": done.note,
        }
        self.entries[entry["name"]] = entry
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(entry)}")
        except OSError as error:
            raise ShadowError(f"{self.path.parent} cannot be written: {error.strerror}.") from error

    def write_table(self) -> None:
        self._read()  # other runs may be writing to this folder too
        write_csv(
            self.recipe.output / TABLE, COLUMNS, (self.entries[n] for n in sorted(self.entries))
        )
