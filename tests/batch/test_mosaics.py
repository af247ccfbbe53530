import json
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client

from napari_shadow.batch.folders import process_files
from napari_shadow.batch.recipe import Recipe
from napari_shadow.core.metrics import mask_errors
from napari_shadow.core.progress import finish
from napari_shadow.core.rendering import render_scene


@pytest.fixture(scope="module")
def yard():
    return render_scene(2, (401, 3103))


@pytest.fixture
def mosaic(tmp_path, yard):
    tifffile.imwrite(
        tmp_path / "m.tif", yard.image, tile=(256, 256), extratags=[(33550, "d", 3, (2, 2, 0))]
    )
    return tmp_path / "m.tif"


def test_a_streamed_mask_is_right_and_georeferenced(mosaic, tmp_path, yard):
    finish(
        process_files(
            [mosaic], Recipe(tmp_path / "out", reduction=1, soft_output=tmp_path / "soft")
        )
    )
    with tifffile.TiffFile(tmp_path / "out/m.tif") as result:
        assert result.pages.first.is_tiled
        assert result.pages.first.tags[33550].value == (2, 2, 0)
        assert mask_errors(result.asarray() > 0, yard.mask).summary()["ber"] < 3
    assert tifffile.imread(tmp_path / "soft/m.tif").dtype == np.uint16
    assert sorted(path.name for path in (tmp_path / "out").iterdir())[1:] == [
        "m.tif",
        "shadows.csv",
    ]


def test_streamed_removal_has_no_seam_even_where_shadow_fills_a_window(tmp_path):
    free = np.random.default_rng(0).normal(170, 5, (1150, 3010, 1)).astype(np.float32) * [
        1,
        0.95,
        0.85,
    ]
    mask = np.pad(np.ones((700, 700), bool), [(225, 225), (1000, 1310)])
    image = free * (1 - 0.5 * cv2.GaussianBlur(mask * 1.0, (0, 0), 2))[..., None]
    (tmp_path / "masks").mkdir()
    tifffile.imwrite(tmp_path / "masks/m.tif", mask.astype(np.uint8), tile=(256, 256))
    zarr.create_array(
        tmp_path / "m.zarr",
        data=np.moveaxis(image * 16, 2, 0).astype(np.uint16),
        chunks=(1, 300, 300),
    )
    recipe = Recipe(tmp_path / "out", remover="illumination", masks=tmp_path / "masks", reduction=1)
    assert not finish(process_files([tmp_path / "m.zarr"], recipe)).failures
    result = tifffile.imread(tmp_path / "out/m.tif")
    gain = (result / 16 / free)[260:890, 1035:1665].mean(axis=2)
    assert np.abs(gain - 1).max() < 0.25
    assert max(np.abs(np.diff(gain.mean(axis))).max() for axis in (0, 1)) < 0.004
    assert (result[:150] == (image[:150] * 16).astype(np.uint16)).all()


def test_a_cluster_that_loses_a_worker_gives_the_same_files(mosaic, dataset, tmp_path, monkeypatch):
    # As on each worker, since the networks' last bit depends on how many threads they have.
    monkeypatch.setattr("napari_shadow.batch.scheduling.MOST_THREADS", 1)

    def dask(*words):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *words], cwd=tmp_path, stderr=subprocess.DEVNULL
        )

    local = "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "cluster.json"
    local += "--dashboard-address", "127.0.0.1:0"
    processes = [dask("scheduler", "--port", "0", *local)]
    processes += [dask("worker", "--nthreads", "1", "--no-nanny", *local) for _ in range(2)]
    try:
        inputs, recipe = (
            [dataset / "images", mosaic],
            {"remover": "illumination", "detector": "lookop", "reduction": 1},
        )
        finish(process_files(inputs, Recipe(tmp_path / "here", **recipe)))
        for _ in range(600):
            if (tmp_path / "cluster.json").exists():
                break
            time.sleep(0.1)
        address = json.loads((tmp_path / "cluster.json").read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)

        def sabotage(progress):
            if "detecting" in progress.stage and processes[1].poll() is None:
                processes[1].kill()

        report = finish(
            process_files(inputs, Recipe(tmp_path / "there", **recipe), address), sabotage
        )
        assert (report.written, processes[1].wait(10) != 0) == (5, True)
    finally:
        for process in processes:
            process.kill()
            process.wait()
    for path in (tmp_path / "here").glob("[!.]*"):
        assert (tmp_path / "there" / path.name).read_bytes() == path.read_bytes()
