"""What `evaluate` and `compare` make of each kind of data set, and of others' methods."""

import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_shadow.comparison.contenders import from_folder
from napari_shadow.comparison.evaluation import evaluate
from napari_shadow.comparison.report import to_html
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import finish
from napari_shadow.io.datasets import FROM_PAIRS, SHADOWLESS, list_dataset
from napari_shadow.io.folders import Companions

pytestmark = pytest.mark.usefixtures("lab", "dataset")


@pytest.fixture
def scores(run):
    def as_json(*words):
        code, text = run("evaluate", "set", *words, "--json")
        assert code == 0, text
        return json.loads(text.splitlines()[0])

    return as_json


def save(path, pixels):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}text")]


def test_another_packages_methods_run_in_every_command(run, scores, tmp_path, small_scenes):
    text = run("info")[1]
    assert re.search(r"dark +From shade_lab 1.2", text)
    assert "broken (broken_lab 1.2) fails to load" in text
    assert run("detect", "set/images", "-o", "found", "--method", "dark")[0] == 0
    assert (
        run("remove", "set/images", "-o", "clean", "--method", "lift", "--masks", "found")[0] == 0
    )
    words = "--method", "dark", "--method", "lift", "--detector", "dark"
    found = scores(*words, "--other-masks", "found", "--other-results", "clean")
    assert found["dark"]["ber"] == found["found"]["ber"] < 50
    assert found["lift"]["mae_shadow"] == found["clean"]["mae_shadow"]
    assert (found["lift"]["origin"], found["lift"]["dataset"]) == (
        "shade_lab 1.2",
        f"{tmp_path.name}/set",
    )


def test_a_run_is_redone_since_their_code_may_have_changed(run, monkeypatch):
    words = "detect", "set/images", "-o", "found", "--method"
    run(*words, "dark")
    monkeypatch.setattr("shade_lab.dark", lambda image: image[..., 0] * 0)
    assert run(*words, "dark")[0] == 0
    assert not np.array(Image.open("found/yard 0.png")).any()
    code, text = run(*words, "broken")
    assert (code, text.count("fails to load")) == (1, 1)


def test_a_broken_method_is_named_once_and_stops_nothing(run, tmp_path, monkeypatch):
    code, text = run("evaluate", "set", "--method", "broken", "--method", "dark")
    assert (code, text.count("fails to load")) == (1, 1)
    assert "dark (4 photos)" in text
    monkeypatch.setattr("napari_shadow.cli.scoring.DETECTORS", ["broken", "dark"])
    code, text = run("compare", "set/images/yard 0.png", "-o", "out")
    assert (code, text.count("fails to load")) == (0, 1)
    assert "dark" in (tmp_path / "out/figures.csv").read_text()


def test_one_name_may_be_a_detector_and_a_remover(install, scores):
    code = "def find(image): return image[..., 0]\ndef keep(image, mask): return image"
    install("both_lab", code, detectors={"both": "find"}, removers={"both": "keep"})
    found = scores("--method", "both")
    assert (found["both"]["masks"]["n"], found["both (remover)"]["harm"]["changed"]) == (4, 0)


def test_masks_are_computed_from_pairs_and_it_says_so(run, scores, dataset, tmp_path):
    (dataset / "masks").rename(tmp_path / "true")
    found = scores("--other-masks", "true", "--method", "lift")
    assert found["true"]["ber"] < 3
    assert "computed from the pairs" in found["lift"]["protocol"]["truth"]
    assert (
        FROM_PAIRS
        in run("compare", "set", "-o", "out", "--other-masks", "true", "--method", "dark")[1]
    )
    for name in ("report.html", "table.tex", "figures.csv"):
        assert "computed from the pairs" in (tmp_path / "out" / name).read_text("utf-8")
    (dataset / "free/yard 1.png").unlink()
    assert [entry.read().mask.any() for entry in list_dataset(dataset)] == [True] * 3


def test_points_are_scored_where_they_lie(run, scores, dataset, tmp_path):
    for part in ("masks", "free"):
        shutil.rmtree(dataset / part)
    save(tmp_path / "left/yard 0.png", np.indices((120, 160))[1] < 50)
    points = ["100,10,shadow", "10,100,shadow", "0,0,lit", "0,60,lit", "0,70,lit", "119,159,Lit"]
    lines = ["photo,row,column,label", *(f"yard 0,{point}" for point in points)]
    (dataset / "points.csv").write_text("\n".join(lines))
    found = scores("--other-masks", "left")["left"]["points"]
    assert [found[key] for key in ("n", "ber", "shadow", "lit")] == [6, 37.5, 50, 25]
    assert "needs masks or shadow-free photos" in run("evaluate", "set", "--method", "lift")[1]
    for line, message in (
        ("1,2,dark", "Line 8 needs"),
        ("-1,2,lit", "Line 8"),
        ("120,0,lit", "120 rows"),
    ):
        (dataset / "points.csv").write_text("\n".join([*lines, f"yard 0,{line}"]))
        code, text = run("evaluate", "set", "--other-masks", "left")
        assert (code, message in text) == (1, True)


def test_a_remover_needs_no_twins_for_seams_and_no_masks_for_harm(run, scores, dataset, tmp_path):
    (dataset / "free").rename(tmp_path / "free")
    found = scores("--other-results", "free", "--other-results", "set/images")
    assert found["free"]["seams"]["step"] < 3 < 20 < found["images"]["seams"]["step"]
    assert found["free"]["harm"]["changed"] == 0
    shutil.rmtree(dataset / "masks")
    assert scores("--other-results", "free")["free"]["harm"]["spoiled"] == 100
    code, text = run("evaluate", "set")
    assert (code, SHADOWLESS in text, "Scoring deep needs masks" in text) == (1, True, True)


@pytest.mark.parametrize("part", ["images", "masks", "free", "theirs"])
def test_no_data_is_left_out(scores, dataset, tmp_path, small_scenes, part):
    """The other tool is right, except where one of the files has no data."""
    for path in [*dataset.glob("*/*.png")]:
        path.unlink()
    scene, hole = small_scenes[0], np.indices((120, 160))[1] < 60
    clean = np.where(hole[..., None], scene.image // 3, scene.free)
    files = {
        dataset / "images": scene.image,
        dataset / "masks": scene.mask,
        dataset / "free": scene.free,
        tmp_path / "theirs": scene.mask | hole,
        tmp_path / "clean": clean,
    }
    for folder, pixels in files.items():
        values = pixels.astype(np.float32) / (1 if pixels.dtype == bool else 255)
        values[hole & (folder.name == part)] = np.nan
        folder.mkdir(exist_ok=True)
        tifffile.imwrite(folder / "a.tif", values, photometric="rgb" if values.ndim == 3 else None)
    found = scores("--other-masks", "theirs", "--other-results", "clean", "--native")
    assert (found["theirs"]["ber"] == 0) == (part != "free")
    assert (found["clean"]["mae_all"] == 0) == (part != "theirs")
    assert (found["clean"]["pages"]["psnr"] > 60) == (part != "theirs")
    assert (found["clean"]["harm"]["changed"] == 0) == (part in ("images", "masks"))


def test_a_plain_surround_is_scored_like_any_other_pixel(scores, dataset, tmp_path, small_scenes):
    """Our methods leave it alone, but that guess must not decide what a score covers."""
    shutil.rmtree(dataset)
    dataset.mkdir()
    frame = ((30, 30), (40, 40))
    image = np.pad(small_scenes[0].image, (*frame, (0, 0)))
    assert as_photo(image).valid is not None
    save(dataset / "images/a.png", image)
    save(dataset / "masks/a.png", np.pad(small_scenes[0].mask, frame))
    save(tmp_path / "theirs/a.png", np.pad(small_scenes[0].mask, frame, constant_values=True))
    lit = 180 * 240 - small_scenes[0].mask.sum()
    found = scores("--other-masks", "theirs")["theirs"]
    assert found["lit"] == pytest.approx(100 * (180 * 240 - 120 * 160) / lit)


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535)])
def test_probability_maps_get_a_curve_and_faint_ones_stay_lit(
    scores, tmp_path, small_scenes, white
):
    rng = np.random.default_rng(0)
    for index, scene in enumerate(small_scenes[:4]):
        chance = 0.55 * scene.mask + 0.4 * rng.random(scene.mask.shape)
        chance *= 0.05 if index == 0 else 1
        save(tmp_path / f"maps/yard {index}.png", (chance * white).astype(white.dtype))
    found = scores("--other-masks", "maps")["maps"]
    areas = [scene.mask.sum() for scene in small_scenes[:4]]
    assert (found["lit"], found["shadow"]) == (0, pytest.approx(100 * areas[0] / sum(areas)))
    others = [from_folder(Companions(tmp_path / name), False) for name in ("maps", "set/masks")]
    evaluation = finish(evaluate(list_dataset(tmp_path / "set"), others))
    assert [record.levels.sum() for record in evaluation.records.values()] == [4 * 120 * 160, 0]
    assert b"precision against recall" in to_html(evaluation, [], np.zeros)


def test_the_figure_the_table_and_the_report(run, tmp_path):
    shutil.copytree(tmp_path / "set/masks", tmp_path / "$a_b$ & co")
    words = "--method", "dark", "--other-masks", "$a_b$ & co", "--rows", 2
    formats = "--format", "svg", "--format", "PDF", "--format", "png"
    assert run("compare", "set", "-o", "out", *words, *formats)[0] == 0
    out = tmp_path / "out"
    texts = svg_texts(out / "comparison.svg")
    assert texts[:6] == ["photo", "true mask", "dark", "$a_b$ & co", "yard 0", "yard 3"]
    assert texts[6:] == ["shadow found", "false positive", "false negative"]
    assert (out / "comparison.svg").read_text("utf-8").count("<image") == 2 * 4
    assert (out / "comparison.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(out / "comparison.png").width > 2000
    assert r"\$a\_b\$ \& co & \textbf{0.00} &" in (out / "table.tex").read_text("utf-8")
    page = (out / "report.html").read_text("utf-8")
    for fact in (f"{tmp_path.name}/set (4 photos)", "dark: shade_lab 1.2", np.__version__):
        assert fact in page
    code, text = run("compare", "set", "-o", "new", "--format", "gif")
    assert (code, "choose from pdf, svg, png" in text) == (1, True)


def test_the_figure_never_takes_the_place_of_a_photo(run, dataset, tmp_path):
    photo = shutil.copy(dataset / "images/yard 0.png", tmp_path / "comparison.png")
    run("compare", photo, "-o", "out", "--method", "dark", "--format", "png", "--overwrite")
    assert sorted(p.name for p in tmp_path.glob("out/*.png")) == [
        "comparison-2.png",
        "comparison.png",
    ]
