from threading import Event

import pytest
from qtpy.QtCore import QTimer

from napari_shadow.plugin import widgets
from napari_shadow.plugin.segment import SegmentWidget


def test_the_window_handles_events_while_a_widget_is_imported(qapp, monkeypatch):
    handled, import_module = Event(), widgets.import_module

    def slow_import(name):
        assert handled.wait(10)
        return import_module(name)

    monkeypatch.setattr(widgets, "import_module", slow_import)
    QTimer.singleShot(0, handled.set)
    assert widgets.SegmentWidget is SegmentWidget


def test_a_failed_import_reaches_napari(qapp):
    with pytest.raises(ModuleNotFoundError):
        widgets.MissingWidget  # noqa: B018
