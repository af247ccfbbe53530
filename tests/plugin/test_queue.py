"""Every run that is asked for takes place."""

import numpy as np
import pytest
from PIL import Image

from napari_shadow.core.progress import Progress
from napari_shadow.plugin.chromaticity import ChromaticityWidget
from napari_shadow.plugin.detect import DetectWidget
from napari_shadow.plugin.remove import RemoveWidget
from napari_shadow.plugin.runner import Runner
from napari_shadow.plugin.segment import SegmentWidget


@pytest.mark.parametrize(
    ("kind", "role"),
    [
        (DetectWidget, "shadows"),
        (ChromaticityWidget, "shadows"),
        (RemoveWidget, "shadow-free"),
        (SegmentWidget, "regions"),
    ],
)
def test_quick_runs_on_three_photos_all_land(viewer, settle, small_scenes, kind, role):
    widget = kind(viewer)
    for name, scene in zip("abc", small_scenes, strict=False):
        viewer.add_image(scene.image, name=name)
        widget.run()
    settle(widget)
    assert {f"{name} {role}" for name in "abc"} <= {layer.name for layer in viewer.layers}


def test_quickly_opened_photos_all_open_and_a_failure_stays_in_view(viewer, settle, tmp_path):
    widget = DetectWidget(viewer)
    for name in "abcd":
        if name != "b":
            Image.fromarray(np.zeros((40, 40, 3), np.uint8)).save(tmp_path / f"{name}.png")
        widget.open_photo(tmp_path / f"{name}.png")
    assert "b.png" in settle(widget)
    assert [layer.name for layer in viewer.layers] == ["a", "c", "d"]


@pytest.mark.parametrize(("cancel", "wanted"), [(False, [0, 3, 2]), (True, [])])
def test_a_job_replaces_only_a_waiting_one_on_its_subject(qtbot, cancel, wanted):
    def work(number):
        yield Progress("Working", 0)
        return number

    runner, done = Runner(), []
    for number, subject in enumerate("aaba"):
        runner.start(work(number), done.append, subject)
    if cancel:
        runner.cancel()
    qtbot.waitUntil(lambda: not runner.busy, timeout=60_000)
    assert done == wanted
