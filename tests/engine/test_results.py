import numpy as np
import pytest
import tifffile
import zarr

import napari_shadow as ns
from napari_shadow.batch.folders import process_files
from napari_shadow.batch.recipe import Recipe
from napari_shadow.core.masks import LIT, SHADOW
from napari_shadow.core.metrics import mask_errors
from napari_shadow.core.painted import Painted
from napari_shadow.core.photo import working_copy
from napari_shadow.core.progress import finish
from napari_shadow.core.rendering import render_scene
from napari_shadow.engine import pyramid, results, views
from napari_shadow.engine.arrays import compute
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks
from napari_shadow.engine.stores import FolderStore, MemoryStore
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.sources import array_mask, array_source, file_source

SHAPE = 431, 853


@pytest.fixture(autouse=True)
def small_views(monkeypatch):
    """So that a small picture takes a large one's path."""
    monkeypatch.setattr(views, "VIEW_SIDE", 300)
    monkeypatch.setattr(results, "WINDOW", 512)
    monkeypatch.setattr(pyramid, "VIEW", 240)


@pytest.fixture(scope="module")
def yard():
    return render_scene(2, SHAPE)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("detector", ["deep", "lookop-mrf", "chromaticity"])
def test_an_array_and_a_streamed_file_give_one_mask(tmp_path, yard, detector):
    image = yard.image.astype(np.uint16) * 16
    image[:, 600:] = image[:, 600:, 1:2]  # views that are all grey
    zarr.create_array(tmp_path / "a.zarr", data=image, chunks=(100, 317, 3))
    recipe = Recipe(tmp_path / "out", detector=detector, reduction=2)
    assert not finish(process_files([tmp_path / "a.zarr"], recipe)).failures
    whole = ns.detect(image, detector, reduction=2).mask
    assert np.array_equal(tifffile.imread(tmp_path / "out/a.tif") > 0, whole)
    assert mask_errors(whole[:, :550], yard.mask[:, :550]).summary()["ber"] < 15


def test_any_window_is_a_cut_of_the_whole(yard):
    source, choices = array_source(yard.image), Choices(remover="illumination", reduction=2)
    result = finish(results.analyse(source, choices))
    whole = finish(result.render(np.s_[0 : SHAPE[0], 0 : SHAPE[1]]))
    before, after = (
        np.abs(1.0 * x - yard.free)[yard.mask].mean() for x in (yard.image, whole.relit.pixels)
    )
    assert after < 0.3 * before
    rng = np.random.default_rng(0)
    for _ in range(6):
        window = tuple(slice(*np.sort(rng.choice(side + 1, 2, False)).tolist()) for side in SHAPE)
        part = finish(result.render(window))
        assert np.abs(part.detection.probability - whole.detection.probability[window]).max() < 1e-3
        assert np.abs(1.0 * part.relit.pixels - whole.relit.pixels[window]).max() <= 1


def test_a_preview_reads_only_what_its_window_needs(yard):
    class Counting(MemoryStore):
        def fetch(self, key, compute):
            keys.add(key)
            return super().fetch(key, compute)

    keys, source = set(), array_source(np.tile(yard.image, (4, 3, 1)))
    result = finish(results.preview(source, Choices(reduction=2), Marks(), Counting()))
    part = finish(result.render(np.s_[100:300, 200:340]))
    assert iou(part.mask, yard.mask[100:300, 200:340]) > 0.9
    seen = [key for key in keys if key.startswith("seen")]
    assert len(seen) <= 6 < len(result.pyramid.stages()[0].views)


def test_strokes_teach_and_edits_hold_on_a_large_picture(yard):
    strokes = np.zeros(SHAPE, np.uint8)
    rows, columns = np.nonzero(yard.dark_patch)
    strokes[int(rows.mean()) - 4 : int(rows.mean()) + 4, columns.min() + 9 : columns.max() - 9] = (
        SHADOW
    )
    edits = Painted.of(LIT * (yard.mask & (np.arange(SHAPE[1]) > 600)))
    choices = Choices(remover="illumination", reduction=2)
    whole = finish(compute(array_source(yard.image), choices, Marks(None, strokes, edits)))
    assert whole.detection.mask[yard.dark_patch].mean() > 0.7
    erased = edits[0 : SHAPE[0], 0 : SHAPE[1]] > 0
    assert not whole.detection.mask[erased].any()
    assert np.abs(1.0 * whole.relit.pixels - yard.image)[erased].mean() < 3


def test_views_see_true_colours_beside_a_transparent_edge(monkeypatch):
    seen, run = [], Choices.run

    def watch(choices, photo, start):
        seen.append(working_copy(photo, photo.shape).rgb)
        return run(choices, photo, start)

    monkeypatch.setattr(Choices, "run", watch)
    rows, columns = np.indices((200, 700))
    file = PhotoFile(np.full((200, 700, 3), (90, 120, 60), np.uint8), valid=columns > rows)
    assert not finish(compute(file_source(file), Choices(reduction=2))).detection.mask.any()
    assert len(seen) == 3  # two fine views and the coarse one
    assert max(np.abs(rgb * 255 - (90, 120, 60)).max() for rgb in seen) < 1


def test_a_large_picture_keeps_its_surround_and_its_soft_matte(yard):
    image = np.pad(yard.image, [(40, 40), (90, 90), (0, 0)])
    matte = np.pad(0.5 * yard.mask, [(40, 40), (90, 90)]) * (1 + (np.arange(SHAPE[1] + 180) > 450))
    source, choices = array_source(image), Choices(remover="relight", reduction=2)
    whole = finish(compute(source, choices, Marks(array_mask(matte, source.shape)), matte=True))
    assert np.array_equal(whole.valid, image.any(axis=2))
    assert np.array_equal(whole.matte, matte)
    assert np.array_equal(whole.relit.pixels[matte == 0], image[matte == 0])


def test_a_remover_that_needs_the_whole_picture_gets_it(yard):
    assert results.is_one_view(array_source(yard.image), Choices(remover="page", reduction=1))


def test_a_folder_gives_back_the_arrays_that_it_was_given(tmp_path):
    given = {"word": np.array("ok"), "level": np.array(0.3), "map": np.eye(3, 5, dtype="f2")}
    FolderStore(tmp_path).fetch("view", lambda: given)
    found = FolderStore(tmp_path).fetch("view", dict)
    assert all(np.array_equal(found[name], values) for name, values in given.items())
    assert (str(found["word"]), found["map"].dtype) == ("ok", np.float16)


def test_a_full_store_forgets_what_was_used_longest_ago():
    store, computed = MemoryStore(20), []
    for key in "abacab":
        store.fetch(key, lambda key=key: computed.append(key) or {"x": np.zeros(10, np.uint8)})
    assert computed == list("abcb")
