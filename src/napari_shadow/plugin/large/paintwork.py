"""All that the user has painted on a large picture, on screen or off it, with undo."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from napari_shadow.core.masks import LIT, SHADOW, UNMARKED
from napari_shadow.core.painted import Painted
from napari_shadow.engine.marks import Marks

if TYPE_CHECKING:
    from napari_shadow.engine.previews import Frame


@dataclass
class Paintwork:
    shape: tuple[int, int]
    marks: Marks = Marks(None, Painted(), Painted())  # noqa: RUF009 (it is frozen)
    due: set[str] = field(default_factory=set)  # the previews that reopened work has yet to show
    _past: list[Marks] = field(default_factory=list)
    _future: list[Marks] = field(default_factory=list)

    @property
    def strokes(self) -> Painted:
        return Painted.of(self.marks.strokes)

    @property
    def edits(self) -> Painted:
        return Painted.of(self.marks.edits)

    def stroke(self, frame: Frame, labels: np.ndarray, reached: np.ndarray) -> None:
        """A new stroke outranks an older edit of the mask under it."""
        reached, edits = reached & (labels <= max(SHADOW, LIT)), self.edits
        if edits.patches:
            edits = _laid(edits, frame, np.zeros_like(labels), reached & (labels != UNMARKED))
        self._become(Marks(None, _laid(self.strokes, frame, labels, reached), edits))

    def edit(self, frame: Frame, labels: np.ndarray, reached: np.ndarray) -> None:
        values = np.where(labels != 0, np.uint8(SHADOW), np.uint8(LIT))
        self._become(replace(self.marks, edits=_laid(self.edits, frame, values, reached)))

    def clear(self) -> None:
        self._become(Marks(None, Painted(), Painted()))

    def undo(self) -> None:
        self._move(self._past, self._future)

    def redo(self) -> None:
        self._move(self._future, self._past)

    def _become(self, marks: Marks) -> None:
        if marks != self.marks:
            self._future = [marks]
            self.redo()

    def _move(self, origin: list[Marks], left_behind: list[Marks]) -> None:
        if origin:
            left_behind.append(self.marks)
            self.marks = origin.pop()


def _laid(painted: Painted, frame: Frame, values: np.ndarray, reached: np.ndarray) -> Painted:
    rows, columns = frame.window
    return painted.with_paint(values, reached, rows.start, columns.start, frame.step)
