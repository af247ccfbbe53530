"""The dense stages give the CPU's results on other devices."""

from importlib.util import find_spec

import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.core import backend
from napari_shadow.core.backend import CPU
from napari_shadow.core.detection import lookop
from napari_shadow.core.learning import low_rank, lssvm, search
from napari_shadow.core.learning.distances import METRICS
from napari_shadow.core.learning.kernels import BaseKernel, kernel_matrix
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import finish

PARTS = {"h": np.random.default_rng(0).dirichlet(np.ones(7), 50).astype(np.float32)}
KERNEL = tuple(BaseKernel("h", metric, 1 / 3, 0.5) for metric in METRICS)
TARGETS = np.where(PARTS["h"][:, 0] > 0.1, 1.0, -1.0)


@pytest.mark.parametrize("groups", [None, np.arange(50) // 4])
def test_kernels_and_the_lssvm(device, groups):
    there, here = (
        lssvm.solve(kernel_matrix(KERNEL, PARTS, PARTS, d), TARGETS, 1.0, groups)
        for d in (device, CPU)
    )
    np.testing.assert_allclose(there.left_out, here.left_out, atol=1e-3)


def test_the_low_rank_fit(device):
    given = KERNEL, PARTS, {"h": PARTS["h"][:20]}, TARGETS, np.ones(50), np.arange(50) % 2, (1.0,)
    there, here = (finish(low_rank.solve_low_rank(*given, d)) for d in (device, CPU))
    np.testing.assert_allclose(there.left_out, here.left_out, atol=1e-3)


def test_the_search(device):
    given = PARTS, {"h": "emd"}, TARGETS > 0, None, 1.0, 6
    there, here = (
        finish(search.search_kernel(*given, np.random.default_rng(0), d)) for d in (device, CPU)
    )
    assert [trial.error for trial in there] == [trial.error for trial in here]


def test_filters_textons_and_the_whole_classifier(device, scene, trained):
    there, here = (
        finish(lookop.analyse_with_mrf(as_photo(scene.image), trained.lookop, d))
        for d in (device, CPU)
    )
    np.testing.assert_allclose(there.region_probability, here.region_probability, atol=0.01)


@pytest.mark.skipif(find_spec("cupy") is not None, reason="CuPy is installed")
def test_without_cupy_auto_says_why_and_cuda_is_refused():
    assert "CuPy is not installed" in backend.choose_device("auto", heavy=True).reason
    with pytest.raises(ns.ShadowError, match="cuda12"):
        ns.detect(np.zeros((9, 9, 3), np.uint8), device="cuda")
