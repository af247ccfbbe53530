"""Which device is chosen, and what happens when it fails."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.core import backend, devices
from napari_shadow.core.devices import choose_device


@pytest.fixture
def failing(stand_in, monkeypatch):
    """Makes every photo large enough for the GPU, and the GPU raise `error` for large arrays."""

    def install(error):
        def put(array):
            if array.size > 5000:
                raise error
            return stand_in.put(array)

        monkeypatch.setattr(devices, "LEAST_MEGAPIXELS", 0)
        monkeypatch.setattr(backend, "find_gpu", lambda: replace(stand_in, put=put))

    return install


def test_auto_takes_the_gpu_for_large_photos_and_training(stand_in):
    assert choose_device("auto") == choose_device("auto", 12_000_000) == stand_in
    assert str(choose_device("auto", 640 * 480)).startswith("cpu, because a photo under")
    assert choose_device("cuda", 1).name == stand_in.name
    assert choose_device("cpu").name == "cpu"


@pytest.mark.skipif(find_spec("cupy") is not None, reason="CuPy is installed")
def test_without_cupy_auto_says_why_and_cuda_is_refused():
    assert "CuPy is not installed" in choose_device("auto").reason
    with pytest.raises(ns.ShadowError, match="cuda12"):
        ns.detect(np.zeros((9, 9, 3), np.uint8), device="cuda")


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")])
def test_out_of_memory_under_auto_finishes_on_the_cpu_and_says_so(failing, scene, error):
    failing(error)
    with pytest.warns(UserWarning, match="out of memory.*CPU"):
        assert (ns.remove(scene.image) == ns.remove(scene.image, device="cpu")).all()
    with pytest.raises(ns.ShadowError, match="ran out of memory"):
        ns.detect(scene.image, device="cuda")


def test_training_also_finishes_on_the_cpu(failing, scene):
    failing(MemoryError())
    with pytest.warns(UserWarning, match="out of memory"):
        model = ns.train([scene.image], [scene.mask], form="paper", steps=2, regions=40)
    assert model.lookop


def test_other_errors_are_not_taken_for_a_lack_of_memory(failing, scene):
    failing(RuntimeError("illegal address"))
    with pytest.raises(RuntimeError, match="illegal address"):
        ns.detect(scene.image)


@pytest.mark.gpu
def test_a_real_gpu_that_runs_out_of_memory(scene, monkeypatch):
    if (gpu := backend.find_gpu()).name == "cpu":
        pytest.skip(gpu.reason)
    import cupy

    monkeypatch.setattr(devices, "LEAST_MEGAPIXELS", 0)
    pool = cupy.cuda.MemoryPool()
    pool.set_limit(size=1024)
    with cupy.cuda.using_allocator(pool.malloc), pytest.warns(UserWarning, match="out of memory"):
        mask = ns.detect(scene.image).mask
    assert (mask == ns.detect(scene.image, device="cpu").mask).all()
