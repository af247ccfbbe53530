import numpy as np
import pytest
import tifffile
import zarr

from napari_shadow.core.masks import LIT
from napari_shadow.core.painted import Painted
from napari_shadow.core.progress import finish
from napari_shadow.core.rendering import render_scene
from napari_shadow.core.windows import size_of
from napari_shadow.engine import pyramid, results, views
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks
from napari_shadow.engine.previews import Frame, Previewer
from napari_shadow.io import sources

SHAPE = 400, 640
FRAME = Frame(np.s_[40:360, 100:600], 1)
CHOICES = Choices(remover="relight", reduction=2)


@pytest.fixture(autouse=True)
def small_views(monkeypatch):
    monkeypatch.setattr(views, "VIEW_SIDE", 300)
    monkeypatch.setattr(pyramid, "VIEW", 240)


@pytest.fixture(scope="module")
def yard():
    return render_scene(2, SHAPE)


@pytest.fixture
def passes(monkeypatch):
    counted, run = [], Choices.run
    monkeypatch.setattr(Choices, "run", lambda *given: counted.append(1) or run(*given))
    return counted


def test_a_glance_comes_first_and_the_export_s_own_result_last(yard, passes):
    source = sources.array_source(yard.image)
    marks = Marks(edits=Painted.of(LIT * (np.indices(SHAPE)[1] > 500)))
    previewer = Previewer(source)
    sheets = previewer.sheets(FRAME, CHOICES, marks, lambda: True)
    (mask, _), (relit, is_last) = next(sheets), next(sheets)
    assert (len(passes), is_last) == (2, False)
    truth = yard.mask[FRAME.window]
    assert (mask.values == truth)[:, :400].mean() > 0.95
    assert not mask.values[:, 401:].any()
    shaded = truth & mask.values
    before, after = (
        np.abs(1.0 * x - yard.free[FRAME.window])[shaded].mean()
        for x in (yard.image[FRAME.window], relit.values)
    )
    assert after < 0.5 * before

    (mask, _), (relit, is_last) = sheets
    exported = finish(finish(results.analyse(source, CHOICES, marks)).render(FRAME.window))
    assert is_last
    assert (mask.values == exported.mask).mean() > 0.995
    assert np.abs(1.0 * relit.values - exported.relit.pixels).mean() < 0.5

    passes.clear()
    assert len(list(previewer.sheets(FRAME, CHOICES, marks, lambda: True))) == 2
    keener = Choices(reduction=2, sensitivity=0.95)
    ((more, _),) = previewer.sheets(FRAME, keener, marks, lambda: True)
    assert more.values.sum() > mask.values.sum()
    assert not passes


def test_work_stops_when_the_screen_has_moved_on(yard, passes):
    sheets = Previewer(sources.array_source(yard.image)).sheets(
        FRAME, CHOICES, Marks(), lambda: not passes
    )
    assert [is_last for _, is_last in sheets] == [False]
    assert len(passes) == 1


@pytest.mark.parametrize("coarseness", [0.05, 1, 3, 47, 4000])
def test_a_frame_covers_the_screen_and_is_about_its_size(coarseness):
    shape = 25_001, 39_999
    sides = zip(shape, (800, 1000), strict=True)
    area = tuple(slice(max(0, end - int(side * coarseness)), end) for end, side in sides)
    frame = Frame.around(area, coarseness, shape)
    assert frame.covers(area)
    assert 700 < max(size_of(frame.window)) < 1800


def test_a_file_without_overviews_is_read_through_once(tmp_path, monkeypatch, yard):
    monkeypatch.setattr(sources, "QUICKLY_READ", 1000)
    monkeypatch.setattr(sources, "ROWS_AT_ONCE", 96)
    tifffile.imwrite(path := tmp_path / "a.tif", yard.image, tile=(64, 64))
    source = finish(sources.with_overview(sources.open_source(path, stream=True)))
    assert np.array_equal(source.read(FRAME.window).pixels, yard.image[FRAME.window])
    path.unlink()
    small = source.reduced(4).read(np.s_[10:100, 20:160]).pixels
    assert np.array_equal(small, yard.image[41::4, 81::4])


def test_ome_zarr_is_reduced_from_its_own_levels(tmp_path):
    group = zarr.create_group(tmp_path / "a.zarr")
    for level, shape in enumerate([(3, 401, 640), (3, 200, 320), (3, 100, 160)]):
        group.create_array(str(level), data=np.full(shape, 10 + level, np.uint8))
    datasets = [{"path": name} for name in "012"]
    group.attrs["multiscales"] = [{"axes": ["c", "y", "x"], "datasets": datasets}]
    source = sources.open_source(tmp_path / "a.zarr", stream=True)
    for step, value in ((1, 10), (2, 11), (3, 11), (8, 12)):
        small = source.reduced(step)
        pixels = small.read(np.s_[0 : small.shape[0], 0 : small.shape[1]]).pixels
        assert np.array_equal(pixels, np.full((*small.shape, 3), value))
