"""Which device is chosen, and what happens when it fails."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from threading import Event
from unittest.mock import MagicMock, Mock, call

import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.batch.recipe import Recipe, gpu_turn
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


def test_the_gpu_s_memory_is_released_after_a_job_however_it_ends(stand_in, monkeypatch, scene):
    release = Mock()
    monkeypatch.setattr(backend, "find_gpu", lambda: replace(stand_in, release=release))
    ns.detect(scene.image, device="cuda")
    with pytest.raises(ns.ShadowError):
        ns.detect(scene.image[..., 0], "chromaticity", device="cuda")
    assert release.call_count == 2


def test_a_batch_puts_one_photo_on_the_gpu_at_a_time(stand_in, tmp_path):
    recipe, entered = Recipe(tmp_path, device="cuda"), Event()

    def second():
        with gpu_turn(recipe, (10, 10)):
            entered.set()

    with ThreadPoolExecutor(1) as pool:
        with gpu_turn(recipe, (10, 10)):
            waiting, overlapped = pool.submit(second), entered.wait(0.2)
        waiting.result()
    assert (overlapped, entered.is_set()) == (False, True)


@pytest.fixture
def cupy(monkeypatch):
    """Stands in for CuPy with NumPy."""
    module = MagicMock(eye=np.eye, __spec__=ModuleSpec("cupy", None))
    module.cuda.runtime.getDeviceProperties.return_value = {"name": b"a card"}
    monkeypatch.setitem(sys.modules, "cupy", module)
    monkeypatch.setattr(backend.array_api_compat, "is_cupy_array", lambda _: False)
    return module


@pytest.mark.parametrize("step", ["numpy.linalg.cholesky", "scipy.fft.fftn"])
def test_a_gpu_that_lacks_a_library_is_not_chosen(cupy, monkeypatch, step):
    found = backend.find_gpu.__wrapped__()
    assert (found.name, found.release) == ("cuda", cupy.get_default_memory_pool().free_all_blocks)
    monkeypatch.setattr(step, Mock(side_effect=ImportError("no such library")))
    assert str(backend.find_gpu.__wrapped__()).startswith("cpu, because CuPy found no working GPU")


def test_cupy_is_told_to_raise_when_a_factorisation_fails(cupy, monkeypatch):
    cupyx = MagicMock()
    cupyx.errstate.return_value.__exit__.return_value = False
    monkeypatch.setitem(sys.modules, "cupyx", cupyx)
    monkeypatch.setattr(backend.array_api_compat, "is_cupy_array", lambda _: True)
    with pytest.raises(np.linalg.LinAlgError):
        backend.inverse_cholesky(-np.eye(2))
    backend.solve(np.eye(2), np.ones(2))
    assert cupyx.errstate.call_args_list == [call(linalg="raise")] * 2


def test_a_failed_factorisation_raises_on_every_device(device):
    with pytest.raises(np.linalg.LinAlgError):
        backend.inverse_cholesky(device.put(-np.eye(3)))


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
