"""The baselines do the product's job, or the ratios would mean nothing."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import napari_shadow as ns
from benchmarks import search_speed, stock
from napari_shadow.core.backend import CPU
from napari_shadow.core.learning.kernels import BaseKernel
from napari_shadow.core.learning.search import Judge


def test_the_stock_calls_find_the_same_shadows(scene):
    theirs = stock.detect(scene.image, ns.load_model("paper").lookop)
    assert (theirs == ns.detect(scene.image, "lookop-mrf", "paper").mask).mean() > 0.95


def test_the_paper_s_step_gives_the_same_scores():
    rows = np.random.default_rng(0).dirichlet(np.ones(7), 80).astype(np.float32)
    judge = Judge({"h": rows}, {"h": "emd"}, rows[:, 0] > 0.1, None, 1.0, CPU, exact=True)
    kernel = (BaseKernel("h", "emd", 1.0, 0.5),)
    theirs = search_speed.paper_step(np, judge, kernel)
    np.testing.assert_allclose(judge.left_out(kernel), theirs, atol=1e-4)


def test_they_and_the_default_methods_load_no_more_than_they_need():
    code = (
        "import sys, numpy, napari_shadow as ns; from napari_shadow.batch import folders;"
        "ns.remove(numpy.eye(40), numpy.eye(40)); ns.detect(numpy.eye(40));"
        "assert not {'numba', 'scipy', 'dask'} & set(sys.modules);"
        "import benchmarks.gpu, benchmarks.api_speed, benchmarks.command_speed;"
        " assert 'napari' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], check=True)
