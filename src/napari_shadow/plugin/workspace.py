"""What the widgets of one viewer share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary, ref


class Workspace:
    def __init__(self, viewer: Any) -> None:
        self._viewer = ref(viewer)  # weakly, so that a closed viewer is freed
        self.is_keeping_selection = False

    @property
    def viewer(self) -> Any:
        return self._viewer()

    @contextmanager
    def keeping_selection(self, wanted: bool = True) -> Iterator[None]:
        """Add or remove layers, which napari selects in turn, while the widgets stay put."""
        if not wanted:
            yield
            return
        active, self.is_keeping_selection = self.viewer.layers.selection.active, True
        try:
            yield
        finally:
            if active in self.viewer.layers:
                self.viewer.layers.selection.active = active
            self.is_keeping_selection = False


_workspaces: WeakKeyDictionary[Any, Workspace] = WeakKeyDictionary()


def workspace_of(viewer: Any) -> Workspace:
    if viewer not in _workspaces:
        _workspaces[viewer] = Workspace(viewer)
    return _workspaces[viewer]
