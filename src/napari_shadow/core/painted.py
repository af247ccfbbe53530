"""Strokes or edits on a picture of any size. Only the tiles that hold paint are stored."""

from dataclasses import dataclass, field

import numpy as np

from napari_shadow.core.photo import Window
from napari_shadow.core.windows import reduced, scaled, shared, size_of, whole_of, within

TILE = 256


@dataclass
class Painted:
    """It is sliced like an H x W array of uint8, in which 0 is unpainted."""

    shape: tuple[int, int]
    tiles: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, marks: "np.ndarray | Painted") -> "Painted":
        if isinstance(marks, Painted):
            return marks
        painted = cls((marks.shape[0], marks.shape[1]))
        rows, columns = np.divmod(np.flatnonzero(marks), marks.shape[1])
        painted.paint(rows, columns, marks[rows, columns])
        return painted

    def paint(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray | int) -> None:
        """A tile is replaced and never changed, so a copy of `tiles` is a snapshot."""
        across = -(-self.shape[1] // TILE)
        numbers = rows // TILE * across + columns // TILE
        order = np.argsort(numbers, kind="stable")
        found, starts = np.unique(numbers[order], return_index=True)
        for number, group in zip(found.tolist(), np.split(order, starts[1:]), strict=False):
            place = divmod(number, across)
            tile = np.array(self.tiles.pop(place, np.zeros((TILE, TILE), np.uint8)))
            tile[rows[group] % TILE, columns[group] % TILE] = np.broadcast_to(values, len(rows))[
                group
            ]
            if tile.any():
                self.tiles[place] = tile

    def points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, the columns and the values of all that is painted."""
        found = [np.empty((3, 0), np.intp)]
        for (row, column), tile in sorted(self.tiles.items()):
            y, x = np.nonzero(tile)
            found.append(np.stack([y + row * TILE, x + column * TILE, tile[y, x]]))
        rows, columns, values = np.concatenate(found, axis=1)
        return rows, columns, values.astype(np.uint8)

    def reduced(self, factor: int) -> "Painted":
        """A pixel is painted if any that it stands for is, so that thin strokes last."""
        smaller = Painted(size_of(reduced(whole_of(self.shape), factor)))
        rows, columns, values = self.points()
        smaller.paint(rows // factor, columns // factor, values)
        return smaller

    def __getitem__(self, window: Window) -> np.ndarray:
        dense, (rows, columns) = np.zeros(size_of(window), np.uint8), reduced(window, TILE)
        for (row, column), tile in self.tiles.items():
            if rows.start <= row < rows.stop and columns.start <= column < columns.stop:
                place = scaled(np.s_[row : row + 1, column : column + 1], TILE)
                both = shared(place, window)
                dense[within(both, window)] = tile[within(both, place)]
        return dense
