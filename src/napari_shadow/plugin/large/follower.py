"""Keeping a large picture's previews up to date with the screen, the paint and the settings."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from threading import Thread, main_thread
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal

from napari_shadow.core.detection.result import WARNINGS, marked_share
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Window
from napari_shadow.core.windows import size_of, whole_of
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks
from napari_shadow.engine.previews import Frame, Previewer, Sheet
from napari_shadow.engine.views import DEFAULT_REDUCTION
from napari_shadow.io.sources import Source
from napari_shadow.plugin import layers, outputs, roles, screen
from napari_shadow.plugin.following import follow
from napari_shadow.plugin.large.levels import as_shown, mosaic_of
from napari_shadow.plugin.large.overlays import Overlays
from napari_shadow.plugin.large.paintwork import Paintwork
from napari_shadow.plugin.origins import origin
from napari_shadow.plugin.state import state_of
from napari_shadow.plugin.workspace import workspace_of

DELAY_MS = 100  # after the last move of the camera or a slider


@dataclass(frozen=True)
class _Request:
    frame: Frame
    choices: Choices
    marks: Marks


@dataclass(frozen=True)
class _Arrival:
    request: _Request
    role: str
    values: np.ndarray
    message: str


def area_on_screen(viewer: Any, photo: Any, shape: tuple[int, int]) -> tuple[Window, float]:
    """The photo's pixels that the canvas shows, and how many lie along one of the canvas's."""
    camera, size = viewer.scene.camera, np.array(viewer.canvas.viewbox_size(viewer.layers))
    positions = np.tile(np.array(viewer.dims.point, float), (4, 1))
    offsets = np.array(list(product((-0.5, 0.5), repeat=2))) * size / camera.zoom
    positions[:, viewer.dims.displayed[-2:]] = np.add(camera.center[-2:], offsets)
    corners = np.array([photo.world_to_data(position) for position in positions])
    low = np.floor(corners.min(axis=0)).clip(0, shape).astype(int).tolist()
    high = np.ceil(corners.max(axis=0)).clip(0, shape).astype(int).tolist()
    pixel_side = abs(np.linalg.det(layers.to_world(photo))) ** 0.5
    return (slice(low[0], high[0]), slice(low[1], high[1])), 1 / (camera.zoom * pixel_side)


class Follower(QObject):
    """It lives in its photo's state until the photo is closed, or gets other pixels."""

    _arrived, _ended = Signal(object), Signal(object)

    def __init__(self, viewer: Any, photo: Any, source: Source, paintwork: Paintwork) -> None:
        super().__init__()
        self.viewer, self.photo, self.source, self.paintwork = viewer, photo, source, paintwork
        self.choices = Choices()
        self.overlays = Overlays(viewer, photo, paintwork, self._paint_changed)
        self.tell: Callable[[str], None] = lambda _: None
        self._previewer = Previewer(source)
        self._wanted: set[str] = set()
        self._to_raise: dict[str, bool] = {}  # on arrival; and whether the mask then shows too
        self._request: _Request | None = None
        self._started: _Request | None = None
        self._is_working = False
        self._arrivals: dict[str, _Arrival] = {}
        self._timer = QTimer(self, singleShot=True, interval=DELAY_MS)
        self._timer.timeout.connect(self._catch_up)
        self._arrived.connect(self._receive)
        self._ended.connect(self._finish)
        camera, canvas = viewer.scene.camera.events, viewer.canvas.events
        self._moves = camera.center, camera.zoom, canvas.size, viewer.dims.events.order
        for event in (*self._moves, photo.events.visible):
            event.connect(self._catch_up_soon)
        viewer.layers.events.removed.connect(self._layer_removed)
        follow(self, photo, moved=Follower._photo_moved, changed=Follower._photo_changed)

    @property
    def busy(self) -> bool:
        return self._is_working or self._timer.isActive()

    def show(self, role: str, choices: Choices, *, with_mask: bool = True) -> None:
        """Bring the mask or the result on top, with these choices, and keep it up to date."""
        self.choices, self._to_raise = choices, {role: with_mask}
        self._wanted |= {roles.MASK, role}
        self._request = None  # what failed, or was deleted, is tried again
        if self.paintwork.strokes.patches and self.overlays.layer(roles.STROKES) is None:
            self.strokes_layer()
        self._catch_up()

    def strokes_layer(self) -> Any:
        shape = self.source.shape
        frame = self._frame() or Frame.around(whole_of(shape), np.inf, shape)
        self.overlays.take_paint()
        return self.overlays.show_strokes(frame)

    def discard_paint(self) -> None:
        self.paintwork.clear()
        self._paint_changed()

    def close(self) -> None:
        self._wanted, self._request = set(), None
        self._timer.stop()
        for event in (*self._moves, self.photo.events.visible):
            event.disconnect(self._catch_up_soon)
        self.viewer.layers.events.removed.disconnect(self._layer_removed)
        state_of(self.photo).follower = None

    def withdraw(self) -> None:
        """Close, and take the previews away. The paintwork stays with the photo."""
        self.close()
        for layer in filter(None, map(self.overlays.layer, roles.PREVIEWS)):
            self.viewer.layers.remove(layer)

    def _photo_moved(self, _: Any) -> None:
        self.overlays.place_again()
        self._catch_up_soon()

    def _photo_changed(self, _: Any) -> None:
        if state_of(self.photo).follower is self:
            self.paintwork.clear()  # as a step that undo takes back
            self.withdraw()

    def _layer_removed(self, event: Any) -> None:
        if event.value is self.photo:
            self.close()
        elif (record := origin(event.value)) and record.source == state_of(self.photo).layer:
            self._wanted -= {role for role, name in roles.PREVIEWS.items() if name == record.role}
            self._catch_up_soon()

    def _paint_changed(self) -> None:
        state = state_of(self.photo)
        state.is_saved, state.is_touched = False, True
        workspace_of(self.viewer).refresh_soon()
        self._catch_up_soon()

    def _catch_up_soon(self, _: Any = None) -> None:
        self._timer.start()

    def _frame(self) -> Frame | None:
        """None if the photo is off screen. The present one serves as long as it can."""
        area, coarseness = area_on_screen(self.viewer, self.photo, self.source.shape)
        if min(size_of(area)) <= 0 or state_of(self.photo).is_away:
            return None
        frame, now = Frame.around(area, coarseness, self.source.shape), self._request
        return (
            now.frame if now and now.frame.step == frame.step and now.frame.covers(area) else frame
        )

    def _catch_up(self) -> None:
        if state_of(self.photo).follower is not self:
            return
        if self.overlays.is_being_painted():
            self._timer.start()
            return
        self.overlays.take_paint()
        if frame := self._frame() or (self._request and self._request.frame):
            choices = self.choices
            if roles.RESULT not in self._wanted:
                choices = replace(choices, remover=None)
            if (request := _Request(frame, choices, self.paintwork.marks)) != self._request:
                self._request = request
                if self.overlays.layer(roles.STROKES) is not None:
                    self.overlays.show_strokes(frame)
        while self._arrivals:
            self._show(self._arrivals.pop(next(iter(self._arrivals))))
        is_new = self._request is not None and self._request is not self._started
        if is_new and self._wanted and not self._is_working:
            self._start()

    def _start(self) -> None:
        """On a thread of its own: in napari's small pool, refining would hold up other jobs."""
        limits = None if mosaic_of(self.photo) else tuple(self.photo.contrast_limits)
        self._started, self._is_working = self._request, True
        Thread(target=self._work, args=(self._request, limits)).start()

    def _work(self, request: _Request, limits: Any) -> None:
        def is_wanted() -> bool:
            return request is self._request and bool(self._wanted) and main_thread().is_alive()

        sheets = self._previewer.sheets(request.frame, request.choices, request.marks, is_wanted)
        problem = None
        try:
            for sheet, is_last in sheets:
                outputs.prepare_labels()
                if sheet.is_relit:
                    role, values = roles.RESULT, as_shown(sheet.photo, sheet.values, limits)
                else:
                    role, values = roles.MASK, sheet.values.view(np.uint8)
                self._arrived.emit(_Arrival(request, role, values, _describe(sheet, is_last)))
        except Exception as error:
            problem = error
        with suppress(RuntimeError):  # the program is ending
            self._ended.emit(problem)

    def _receive(self, arrival: _Arrival) -> None:
        self._arrivals[arrival.role] = arrival
        self._catch_up()

    def _show(self, arrival: _Arrival) -> None:
        """One for a place that has since been left is still right; one for older paint is not."""
        now, made_for = self._request, arrival.request
        if not now or arrival.role not in self._wanted or made_for.marks != now.marks:
            return
        workspace, with_mask = workspace_of(self.viewer), self._to_raise.pop(arrival.role, None)
        is_quiet = with_mask is None or state_of(self.photo).is_away
        with workspace.keeping_selection(is_quiet), screen.updating(self.viewer, self.photo):
            self.overlays.show(arrival.role, made_for.frame, arrival.values)
            if with_mask is not None:
                with_mask |= screen.holds_tool(self.viewer)
                self.overlays.arrange(arrival.role == roles.RESULT, with_mask)
        self.tell(arrival.message)

    def _finish(self, problem: Exception | None) -> None:
        self._is_working = False
        if problem and self._request is self._started:
            self.tell(str(problem))
        self._catch_up()
        if problem and not isinstance(problem, ShadowError):
            raise problem  # a bug: napari shows it with its traceback


def _describe(sheet: Sheet, is_last: bool) -> str:
    step = sheet.frame.step
    if step > DEFAULT_REDUCTION:
        news = f"At 1/{step} size the preview misses small shadows; zoom in to see what is saved."
    elif sheet.is_relit:
        news = "Restored the light on screen."
    else:
        news = f"Shadow covers about {marked_share(sheet.values, sheet.photo.valid):.0%} here."
    return " ".join(filter(None, [news, WARNINGS.get(sheet.status), "Refining…" * (not is_last)]))
