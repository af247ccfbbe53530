"""Nothing in the output folder is lost, and our own results never stand in the way."""

import csv
import json
import os
import shutil
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_shadow.batch.folders import process_files
from napari_shadow.batch.recipe import Recipe
from napari_shadow.core.progress import finish
from napari_shadow.io.files import stamp
from napari_shadow.io.ledger import JOURNAL, Ledger, OccupiedError

GEO = [(33550, "d", 3, (0.1, 0.1, 0)), (34735, "H", 4, (1, 1, 0, 0))]


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch, small_scenes):
    monkeypatch.chdir(tmp_path)
    for day, scene in zip(("day1", "day2"), small_scenes, strict=False):
        Path(day).mkdir()
        Image.fromarray(scene.image).save(f"{day}/a.jpg")
    tifffile.imwrite("g.tif", small_scenes[0].image, extratags=GEO)


def run(source, output="out", overwrite=False, **settings):
    recipe = Recipe(Path(output), **settings)
    return finish(process_files([Path(source)], recipe, overwrite=overwrite))


def contents(folder="."):
    return {p: p.read_bytes() for p in Path(folder).rglob("*") if p.is_file() and p.name != JOURNAL}


def rows(path="out/shadows.csv"):
    with Path(path).open(encoding="utf-8-sig") as file:
        return [(row["photo"], row["status"]) for row in csv.DictReader(file)]


def test_another_photo_s_result_and_its_row_are_kept():
    run("day1")
    before = contents()
    assert "result for another photo" in run("day2").failures[0]
    Path("day2/a.jpg").unlink()
    Path("day2/a.jpg").write_bytes(b"")
    assert run("day2", overwrite=True).failures
    assert contents("out").items() <= before.items()


def test_a_namesake_with_its_own_result_gets_its_own_row():
    run("day1", remover="illumination")
    run("day2", remover="illumination", file_format="tif")
    assert rows() == [("a.jpg", "ok")] * 2


def test_a_corrected_mask_is_kept_even_if_its_size_and_time_are_as_before():
    run("day1")
    size, time = stamp(mask := Path("out/a.png"))
    mask.write_bytes(bytes(size))
    os.utime(mask, ns=(time, time))
    before = contents()
    assert "has been changed" in run("day1", sensitivity=0.7).failures[0]
    assert contents() == before


@pytest.mark.parametrize(
    ("mine", "reduction"),
    [("out/g.tif", None), ("soft/g.tif", None), ("out/g.tif", 2), ("soft/g.tif", 2)],
)
def test_every_kind_of_result_is_checked_before_any_is_written(mine, reduction):
    Path(mine).parent.mkdir()
    Path(mine).write_text("mine")
    assert "--overwrite" in run("g.tif", soft_output=Path("soft"), reduction=reduction).failures[0]
    results = contents("out") | contents("soft")
    assert results.keys() == {Path(mine), Path("out/shadows.csv")}
    assert results[Path(mine)] == b"mine"


def test_a_file_saved_while_the_photo_is_being_worked_on_is_kept():
    path = Path("day1/a.png")
    permit = Ledger(path.parent).permit(Path("day1/a.jpg"), [path])
    with pytest.raises(OccupiedError), permit.writing([path]):
        path.write_text("mine")
    assert path.read_text() == "mine"
    with permit.writing([path]) as files:  # as when a lost worker's task is run again
        files[path].write(b"mine")


@pytest.mark.parametrize(("later", "written"), [("2020:01:01 10:00:00", 1), ("2020:01:02", 0)])
def test_a_photo_edited_in_place_is_redone_but_a_new_one_on_the_card_is_not(later, written):
    exif = Image.Exif()
    for time, day in (("2020:01:01 10:00:00", "day1"), (later, "day2")):
        exif.get_ifd(34665)[36867] = time
        with Image.open(f"{day}/a.jpg") as image:
            image.save("a.jpg", exif=exif)
        report = run("a.jpg")
    assert (report.written, len(report.failures)) == (written, 1 - written)


def test_results_are_still_ours_after_a_copy_a_failure_or_a_cancelled_run(dataset):
    cancelled = process_files([dataset / "images"], Recipe(Path("out")))
    list(islice(cancelled, 2))
    cancelled.close()
    assert run(dataset / "images", masks=Path("day1"), remover="illumination").written == 0
    for old, new in (("out", "copy"), (dataset / "images", "moved")):
        shutil.copytree(old, new, copy_function=shutil.copyfile)
    assert run("moved", "copy", sensitivity=0.7).written == 4
    assert [status for _, status in rows("copy/shadows.csv")] == ["ok"] * 4


@pytest.mark.parametrize(("source", "written"), [("day1", 1), ("day2", 0)])
def test_the_first_release_s_journal_still_shows_what_is_ours(source, written):
    photo, result = Path("day1/a.jpg").absolute(), Path("out/a.png").absolute()
    result.parent.mkdir()
    result.write_text("a result")
    line = {"name": "a", "key": ["0", str(photo), stamp(photo), None], "photo": "a.jpg"}
    line |= {"written": {str(result): stamp(result)}, "status": "ok"}
    (result.parent / JOURNAL).write_text(f"[1]\n{{}}\n{json.dumps(line)}")
    assert run(source).written == written
    assert rows() == [("a.jpg", "ok")]


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_locked_or_edited_table_is_kept_and_the_run_succeeds(monkeypatch, is_locked):
    run("day1")
    table, replace = Path("out/shadows.csv"), Path.replace

    def as_under_excel(path, target):
        if target.name == table.name:
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    if is_locked:
        monkeypatch.setattr(Path, "replace", as_under_excel)
    else:
        table.write_bytes(table.read_bytes().replace(b"ok,", b"ok,checked"))
    before = table.read_bytes()
    for _ in range(2):
        report = run("g.tif")
        assert (report.failures, table.read_bytes()) == ([], before)
        assert "shadows-2.csv" in report.summary(Path("out"))
    assert rows("out/shadows-2.csv") == [("a.jpg", "ok"), ("g.tif", "ok")]


@pytest.mark.parametrize("corrected", ["", "png", "tif", "png tif"])
def test_of_a_geotiff_s_two_masks_the_corrected_one_counts(corrected, small_scenes):
    run("g.tif", "masks")
    for level, suffix in enumerate(corrected.split()):
        Image.new("L", (160, 120), 255 * level).save(f"masks/g.{suffix}")
    report = run("g.tif", remover="illumination", masks=Path("masks"))
    if corrected == "png tif":
        assert "matches both" in report.failures[0]
    else:
        assert np.array_equal(tifffile.imread("out/g.tif"), small_scenes[0].image) == bool(
            corrected
        )


def test_equal_masks_need_no_journal_and_serve_a_streamed_run():
    run("g.tif", "masks")
    Path("masks", JOURNAL).unlink()
    assert run("g.tif", remover="illumination", masks=Path("masks"), reduction=2).written == 1


def test_a_mosaic_that_will_not_fit_is_refused_before_the_work(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**6, free=1000))
    assert "scratch space" in run("g.tif", reduction=2).failures[0]
