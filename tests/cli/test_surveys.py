import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.orchard import photograph

QUICK = "--method", "chromaticity"


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_a_videos_masks_can_be_corrected_and_then_measured(run, write_video, day):
    video = write_video([photograph(light) for light, _ in day.values()])
    detect = "detect", video, "-o", "masks", "--every", 4, *QUICK
    assert run(*detect)[0] == 0
    found = table("masks/shadows.csv")
    assert [(row["frame"], row["time"]) for row in found] == [
        ("0", "0"),
        ("4", "0.4"),
        ("8", "0.8"),
    ]
    assert (found[0]["status"], found[0]["shadow_fraction"]) == ("no direct light", "")
    assert "kept 3" in run(*detect)[1]

    Image.new("L", (160, 96), 255).save("masks/day/000008.png")
    status, text = run(*detect)
    assert (status, "000008.png is kept" in text) == (1, True)
    measure = "measure", video, "-o", "t.csv", "--masks", "masks", "--map", "m.png", "--every"
    assert run(*measure, 4)[0] == 0
    fractions = [row["shadow_fraction"] for row in table("t.csv")]
    assert (fractions[0], fractions[2]) == ("", "1")
    assert 0 < float(fractions[1]) == pytest.approx(float(found[1]["shadow_fraction"]), abs=1e-5)
    status, text = run(*measure, 2)
    assert (status, "no mask or result day/000002" in text) == (1, True)


def test_measure_replaces_only_its_own_unchanged_files(run, dataset):
    chart = dataset / "images" / "chart.png"
    words = "measure", dataset / "images", "--masks", dataset / "masks", "-o", "t.csv"
    for _ in range(2):  # and takes its own chart for no photo
        assert run(*words, "--chart", chart)[0] == 0
    assert len(table("t.csv")) == 4
    Path("t.csv").write_text("my notes")
    assert "t.csv is kept" in run(*words)[1]
    assert Path("t.csv").read_text() == "my notes"
    assert run(*words, "--overwrite")[0] == 0
    photo = dataset / "images" / "yard 0.png"
    assert "replace the input" in run(*words, "--overwrite", "--chart", photo)[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "t.xlsx"], ".csv or .gpkg"),
        (["--interval", "soon"], "as 30s"),
        (["--start", "1/2/26"], "as 2026-06-21"),
        (["--start", "2026-01-02"], "no interval"),
        (["--every", "0"], "1 or more"),
        (["--nir", "4"], "not among"),
        (["--plots", "none.shp"], "cannot be opened"),
    ],
)
def test_bad_options_get_one_line(run, dataset, words, message):
    status, text = run("measure", dataset / "images", "-o", "t.csv", *words)
    assert (status, message in text, text.count("\n")) == (1, True, 0)
    assert not Path("t.csv").exists()


@pytest.mark.parametrize(
    ("program", "name", "orientation"),
    [("colmap", "a.JPG.png", 6), ("odm", "a_mask.png", 8), ("metashape", "a_mask.png", 5)],
)
def test_masks_for_photogrammetry_are_black_on_the_shade_as_stored(
    run, tmp_path, small_scenes, program, name, orientation
):
    exif, stored = Image.Exif(), small_scenes[0]
    exif[274] = orientation
    (folder := tmp_path / "images" / "left").mkdir(parents=True)
    Image.fromarray(stored.image).save(folder / "a.JPG", exif=exif, quality=95)
    assert ImageOps.exif_transpose(Image.open(folder / "a.JPG")).size == (120, 160)
    for _ in range(2):
        assert run("detect", "images", "-o", "images", "--mask-for", program)[0] == 0
    assert {path.name for path in folder.iterdir()} == {"a.JPG", name}
    mask = np.array(Image.open(folder / name))
    assert set(np.unique(mask)) == {0, 255}
    assert ((mask == 0) == stored.mask).mean() > 0.9


def test_photos_that_would_share_a_mask_are_refused(run, dataset):
    Image.open(dataset / "images" / "yard 0.png").save(dataset / "images" / "yard 0.jpg")
    words = "detect", dataset / "images", "-o", "out", "--mask-for"
    assert "share one mask" in run(*words, "odm")[1]
    assert "choose from colmap, odm, metashape" in run(*words, "other")[1]


def test_the_least_sure_photo_is_suggested_first(run, tmp_path, small_scenes):
    Image.fromarray(small_scenes[0].image).save(tmp_path / "shadows.png")
    Image.new("RGB", (160, 120), "grey").save(tmp_path / "blank.png")
    status, text = run("suggest", ".", "--count", 1)
    assert (status, text.split()[-1]) == (0, "shadows.png")
