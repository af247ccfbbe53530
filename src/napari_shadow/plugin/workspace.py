"""What the widgets of one viewer share: the open folder, and which step comes next."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary, ref

from qtpy.QtCore import QTimer

from napari_shadow.plugin import layers, origins, roles
from napari_shadow.plugin.album import Album, Shelf
from napari_shadow.plugin.controls import set_prominent
from napari_shadow.plugin.state import has_state, state_of

WATCHED = {"inserted", "removed", "mode", "selected_label", "visible", "paint"}


class Step(Enum):
    OPEN = auto()
    DETECT = auto()
    REMOVE = auto()
    SAVE = auto()
    NEXT = auto()


class Workspace:
    def __init__(self, viewer: Any) -> None:
        self._viewer = ref(viewer)  # weakly, so that a closed viewer is freed
        self._panels: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._is_refresh_due = False
        self.is_keeping_selection = False
        self.album: Album | None = None
        self.shelf = Shelf()
        self.save_folder: Path | None = None
        self.save_choices: dict[str, Any] = {}  # the formats and the quality last used
        viewer.layers.events.connect(self._layer_event)
        viewer.layers.selection.events.active.connect(self.refresh_soon)

    @property
    def viewer(self) -> Any:
        return self._viewer()

    def join(self, panel: Any) -> None:
        self._panels[id(panel)] = panel

    @property
    def panels(self) -> list[Any]:
        return [panel for panel in self._panels.values() if panel.runner.alive]

    @property
    def open_panels(self) -> list[Any]:
        return [panel for panel in self.panels if panel.native.isVisible()]

    def shows_steps(self, panel: Any) -> bool:
        """Previous and Next are shown only in the first open widget, to save room."""
        first = min(self.open_panels, key=lambda other: not other.steps, default=panel)
        return self.album is not None and panel is first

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

    def refresh_soon(self, _: Any = None) -> None:
        """Bring the buttons up to date once, after all of the present changes."""
        if not self._is_refresh_due:
            self._is_refresh_due = True
            QTimer.singleShot(0, self._refresh)

    def _layer_event(self, event: Any) -> None:
        record = origins.origin(event.sources[0]) if event.type == "paint" else None
        if record and (photo := layers.find(self.viewer, record.source)) is not None:
            state_of(photo).is_saved, state_of(photo).is_touched = False, True
        if event.type in WATCHED:
            self.refresh_soon()

    def _refresh(self) -> None:
        self._is_refresh_due = False
        for panel in self.panels:
            panel.refresh()
        guided = [panel for panel in self.open_panels if panel.steps]
        if not guided:
            return
        guided.sort(key=lambda panel: Step.REMOVE not in panel.steps)  # saving follows removal
        pending = self._pending(guided[0])
        offered = (x.steps[step] for step in pending for x in guided if step in x.steps)
        wanted = next((button for button in offered if button.native.isVisible()), None)
        for panel in guided:
            for button in panel.steps.values():
                set_prominent(button, button is wanted)

    def _pending(self, panel: Any) -> list[Step]:
        """The steps that the photo on screen still needs, in order."""
        source = panel.source()
        state = state_of(source) if source is not None and has_state(source) else None
        if panel.photo.value is None or (state and state.is_saved):
            return [Step.NEXT] if self.album and self.album.has_next else [Step.OPEN]
        mask, result = (panel.on_screen(source, role) for role in (roles.MASK, roles.RESULT))
        needs = {
            Step.DETECT: mask is None and result is None,
            Step.REMOVE: result is None or bool(state and state.is_outdated),
            Step.SAVE: True,
        }
        return [step for step, is_needed in needs.items() if is_needed]


_workspaces: WeakKeyDictionary[Any, Workspace] = WeakKeyDictionary()


def workspace_of(viewer: Any) -> Workspace:
    if viewer not in _workspaces:
        _workspaces[viewer] = Workspace(viewer)
    return _workspaces[viewer]
