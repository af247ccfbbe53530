import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.io.photos import read_photo
from napari_shadow.plugin.folder import FolderWidget


@pytest.fixture
def first(dataset):
    return min((dataset / "images").iterdir())


@pytest.fixture
def widget(viewer, first, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / first.name).write_bytes(first.read_bytes())
    widget = FolderWidget(viewer)
    widget.input.value, widget.output.value = tmp_path / "in", tmp_path / "out"
    return widget


@pytest.mark.parametrize("detector", ["deep", "lookop", "chromaticity"])
def test_the_form_reaches_relight_with_any_detector(widget, run, first, tmp_path, detector):
    image, results = read_photo(first).pixels, []
    widget.task.value, widget.method.value = "relight", detector
    for form in ("extended", "paper"):
        widget.settings.form.value = form
        assert "Wrote 1 result" in run(widget)
        mask = ns.detect(image, detector, form if detector == "lookop" else None).removable
        results.append(read_photo(tmp_path / "out" / f"{first.stem}.png").pixels)
        assert (results[-1] == ns.remove(image, mask, "relight", form)).all()
    assert not np.array_equal(*results)


def test_it_offers_what_the_commands_offer(widget, run, first, dataset, tmp_path):
    image, out = read_photo(first).pixels, tmp_path / "out"
    widget.method.value, widget.detector_options.value = "chromaticity", "beta=0.5 solver=cut"
    widget.sensitivity.value, widget.soft_output.value = 0.8, tmp_path / "soft"
    run(widget)
    wanted = ns.detect(image, "chromaticity", sensitivity=0.8, beta=0.5)
    assert np.array_equal(read_photo(out / first.name).pixels > 0, wanted.mask)
    assert read_photo(tmp_path / "soft" / first.name).pixels.dtype == np.uint16
    widget.task.value, widget.format.value = "illumination", "tif"
    widget.masks.value, widget.soft_output.value = dataset / "masks", tmp_path / "mattes"
    widget.sliders.strength.value, widget.sliders.tint.value = 0.5, 0.5
    run(widget)
    mask = read_photo(dataset / "masks" / first.name).pixels
    wanted = ns.remove(image, mask, strength=0.5, tint=0.5)
    assert np.array_equal(read_photo(out / f"{first.stem}.tif").pixels, wanted)


def test_quick_runs_into_three_folders_are_all_made_and_reported(widget, settle, first, tmp_path):
    for name in "abc":
        widget.output.value = tmp_path / name
        widget.run()
    assert settle(widget).count("Wrote 1 result") == 3
    assert all((tmp_path / name / f"{first.stem}.png").exists() for name in "abc")


@pytest.mark.parametrize("count", [1, 5])
def test_files_that_are_not_ours_are_kept_and_named_until_overwrite(
    widget, run, first, tmp_path, count
):
    (tmp_path / "out").mkdir()
    theirs = [tmp_path / "out" / f"p{number}.png" for number in range(count)]
    for path in theirs:
        (tmp_path / "in" / path.name).write_bytes(first.read_bytes())
        path.write_bytes(b"mine")
    shown = run(widget)
    assert all(f"{path} is kept" in shown and path.read_bytes() == b"mine" for path in theirs)
    assert "tick Overwrite" in shown
    widget.overwrite.value = True
    assert f"Wrote {count} result" in run(widget)
    assert all(path.read_bytes() != b"mine" for path in theirs)
    assert not widget.overwrite.value
