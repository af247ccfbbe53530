import csv
import os
from itertools import islice

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_shadow.batch.folders import process_files
from napari_shadow.batch.recipe import Recipe
from napari_shadow.core.progress import finish
from napari_shadow.io.files import PARTIAL_PREFIX
from napari_shadow.io.ledger import JOURNAL

GEO = [(33550, "d", 3, (0.1, 0.1, 0))]


def table(folder):
    with (folder / "shadows.csv").open(encoding="utf-8-sig") as file:
        return {row["photo"]: row for row in csv.DictReader(file)}


def test_the_table_has_each_photos_fraction_or_problem(dataset, tmp_path, small_scenes):
    (dataset / "images/=bad.jpg").write_text("no")
    report = finish(process_files([dataset / "images"], Recipe(tmp_path / "out")))
    rows = table(tmp_path / "out")
    assert (report.written, len(report.failures), len(rows)) == (4, 1, 5)
    assert "damaged" in rows["'=bad.jpg"]["status"]
    row = rows["yard 0.png"]
    assert (row["method"], row["model"], row["status"]) == ("deep", "bundled", "ok")
    assert float(row["shadow_fraction"]) == pytest.approx(small_scenes[0].mask.mean(), abs=0.04)


def test_a_run_resumes_and_redoes_what_changed(dataset, tmp_path):
    out = tmp_path / "out"

    def run(**settings):
        report = finish(process_files([dataset / "images"], Recipe(out, **settings)))
        return report.written, report.kept

    cancelled = process_files([dataset / "images"], Recipe(out))
    list(islice(cancelled, 3))
    cancelled.close()
    assert len(table(out)) == 2
    with (out / JOURNAL).open("a") as file:  # as a kill leaves them
        file.write('\n{"name": "yar')
    (out / f"{PARTIAL_PREFIX}0").write_text("half")
    assert run() == (2, 2)
    assert not list(out.glob(f"{PARTIAL_PREFIX}*"))
    assert run() == (0, 4)
    (out / "yard 0.png").unlink()
    os.utime(dataset / "images/yard 1.png", (0, 0))
    assert run() == (2, 2)
    assert run(sensitivity=0.7) == (4, 0)


def test_a_geotiff_keeps_its_place_and_its_no_data(tmp_path, scene):
    pixels = scene.image.copy()
    pixels[:, :50] = 0
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[*GEO, (42113, "s", 0, "0")])
    for name, remover in (("masks", None), ("clean", "illumination")):
        finish(process_files([tmp_path / "a.tif"], Recipe(tmp_path / name, remover=remover)))
        with tifffile.TiffFile(tmp_path / name / "a.tif") as result:
            assert result.pages.first.tags[33550].value == (0.1, 0.1, 0)
            assert not result.asarray()[:, :50].any()
    with Image.open(tmp_path / "masks/a.png") as mask:
        fraction = (np.array(mask)[:, 50:] > 0).mean()
    assert float(table(tmp_path / "masks")["a.tif"]["shadow_fraction"]) == pytest.approx(
        fraction, abs=1e-5
    )


@pytest.mark.parametrize("reduction", [None, 1])
def test_every_band_is_relit_whole_or_streamed(tmp_path, scene, reduction):
    pixels = np.dstack([scene.image[..., ::-1], scene.image[..., :2]]) * np.uint16(257)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="minisblack", planarconfig="contig")
    recipe = {"output": tmp_path / "out", "remover": "illumination", "reduction": reduction}
    assert "5 bands" in finish(process_files([tmp_path / "a.tif"], Recipe(**recipe))).failures[0]
    report = finish(process_files([tmp_path / "a.tif"], Recipe(**recipe, bands=(2, 1, 0))))
    assert not report.failures
    result = tifffile.imread(tmp_path / "out/a.tif")
    assert np.abs(result[..., 3:] / 257 - scene.free[..., :2])[scene.mask].mean() < 15
    assert np.abs(result[..., 2::-1] / 257 - scene.free)[scene.mask].mean() < 15


def test_the_table_and_the_report_say_when_a_photo_has_no_direct_light(tmp_path, scene):
    (tmp_path / "in").mkdir()
    Image.fromarray(scene.image).save(tmp_path / "in/noon.png")
    Image.fromarray((scene.free * (0.1, 0.12, 0.17)).astype(np.uint8)).save(
        tmp_path / "in/dusk.png"
    )
    report = finish(process_files([tmp_path / "in"], Recipe(tmp_path / "out")))
    statuses = {name: row["status"] for name, row in table(tmp_path / "out").items()}
    assert statuses == {"noon.png": "ok", "dusk.png": "no direct light"}
    assert not report.failures
    assert "no direct light" in report.summary(tmp_path)
