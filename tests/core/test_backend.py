"""Every stage gives the CPU's results on another device."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import napari_shadow as ns
from napari_shadow.core import backend, tiling
from napari_shadow.core.backend import CPU, to_host
from napari_shadow.core.learning import low_rank, search
from napari_shadow.core.learning.distances import METRICS, distance_matrix
from napari_shadow.core.learning.kernels import BaseKernel
from napari_shadow.core.methods import DETECTORS
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import finish
from napari_shadow.core.regions import features, segmentation
from napari_shadow.core.rendering import render_scene

PARTS = {"h": np.random.default_rng(0).dirichlet(np.ones(7), 50).astype(np.float32)}
KERNEL = tuple(BaseKernel("h", metric, 1 / 3, 0.5) for metric in METRICS)
TARGETS = np.where(PARTS["h"][:, 0] > 0.1, 1.0, -1.0)


@pytest.fixture(scope="module")
def large():
    """Larger than every working size."""
    return render_scene(2, (700, 900))


@pytest.fixture
def copies(device, monkeypatch):
    """The shapes of the arrays that go to the device, and of those that come back."""
    sent, fetched = [], []

    def put(array):
        sent.extend([array.shape] if backend.on_host(array) else [])
        return device.put(array)

    def fetch(array):
        fetched.extend([] if backend.on_host(array) else [array.shape])
        return to_host(array)

    monkeypatch.setattr(backend, "find_gpu", lambda: replace(device, put=put))
    monkeypatch.setattr(backend, "to_host", fetch)
    return sent, fetched


def test_sums_in_bins(device):
    rng = np.random.default_rng(0)
    bins, weights = rng.integers(2, 40, (9, 11)), rng.random((9, 11))
    found = backend.bin_sums(device.put(bins), device.put(weights), 45)
    np.testing.assert_allclose(to_host(found), backend.bin_sums(bins, weights, 45), atol=1e-12)


@pytest.mark.parametrize("nearest", [False, True])
def test_enlarging(device, nearest):
    small = np.random.default_rng(0).random((2, 13, 20), np.float32)
    there, here = (
        tiling.enlarge(d.put(small), (91, 140), np.s_[5:91, 0:77], nearest=nearest)
        for d in (device, CPU)
    )
    np.testing.assert_allclose(to_host(there), here, atol=1e-3)


def test_filters_textons_and_histograms(device, scene):
    parts = segmentation.segment(as_photo(scene.image), segmentation.SegmentationSettings())
    there, here = (features.texture_responses(parts, d) for d in (device, CPU))
    np.testing.assert_allclose(to_host(there), here, atol=1e-4)
    codebook = ns.load_model("paper").lookop.textons
    there, here = (features.describe(parts, codebook, d).parts for d in (device, CPU))
    for name, rows in there.items():
        assert not backend.on_host(rows)
        assert np.abs(to_host(rows) - here[name]).mean() < 1e-4  # a pixel may lie on a bin's edge


@pytest.mark.parametrize("metric", METRICS)
def test_distances(device, metric):
    there, here = (distance_matrix(metric, *[d.put(PARTS["h"])] * 2) for d in (device, CPU))
    np.testing.assert_allclose(to_host(there), here, atol=1e-5)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("groups", [None, np.arange(50) // 4])
def test_the_search(device, groups, exact, monkeypatch):
    monkeypatch.setattr(search, "LEAST_LANDMARKS", 20)
    judges = [
        search.Judge(PARTS, {"h": "emd"}, TARGETS > 0, groups, 1.0, d, exact=exact)
        for d in (device, CPU)
    ]
    np.testing.assert_allclose(*(j.left_out(KERNEL[:1]) for j in judges), atol=1e-3)
    there, here = (finish(search.search_kernel(j, 6, np.random.default_rng(0))) for j in judges)
    assert [trial.error for trial in there] == [trial.error for trial in here]


def test_the_low_rank_fit(device):
    given = KERNEL, PARTS, {"h": PARTS["h"][:20]}, TARGETS, np.ones(50), np.arange(50) % 2, (1.0,)
    there, here = (finish(low_rank.solve_low_rank(*given, d)) for d in (device, CPU))
    np.testing.assert_allclose(there.left_out, here.left_out, atol=1e-3)


@pytest.mark.parametrize("method", DETECTORS)
def test_masks_agree(device, large, method):
    strokes = np.zeros(large.mask.shape, np.uint8)
    strokes[20:40, 20:40] = 1
    there, here = (ns.detect(large.image, method, None, strokes, d) for d in ("cuda", "cpu"))
    assert (there.mask == here.mask).mean() >= 0.999
    assert np.abs(there.probability - here.probability).mean() < 2e-3


@pytest.mark.parametrize(
    ("method", "model"), [("illumination", None), ("relight", None), ("relight", "paper")]
)
@pytest.mark.parametrize(
    ("convert", "white", "encoding"),
    [
        (lambda image: image, 255, "srgb"),
        (lambda image: image[..., 1] * np.uint16(257), 65535, "srgb"),
        (lambda image: (image / 255) ** 2.2, 1, "linear"),
    ],
)
def test_relit_photos_agree(device, large, method, model, convert, white, encoding):
    choices = {"strength": np.float64(0.9), "balance": 0.3, "encoding": encoding}
    image = convert(large.image)
    there, here = (
        ns.remove(image, large.mask, method, model, d, **choices) for d in ("cuda", "cpu")
    )
    assert there.dtype == image.dtype
    assert np.abs(there.astype(float) - here).mean() / white < 2e-4
    assert here[large.mask].mean() > 1.3 * image[large.mask].mean()


def test_a_photo_larger_than_one_of_its_tiles(device, large, monkeypatch):
    monkeypatch.setattr(tiling, "GPU_TILE", 400)
    there, here = (
        ns.remove(large.image, large.mask * 0.8 + 0.1, device=d) for d in ("cuda", "cpu")
    )
    assert np.abs(there.astype(int) - here).max() <= 1


@pytest.mark.parametrize("method", ["deep", "lookop-mrf"])
def test_training(device, small_scenes, scene, method):
    images, masks = zip(*((s.image, s.mask) for s in small_scenes[:2]), strict=True)
    model = ns.train(images, masks, method, "cuda", steps=3, regions=60)
    assert (ns.detect(scene.image, model=model, device="cpu").mask == scene.mask).mean() > 0.9


def test_the_photo_goes_to_the_device_once_for_detection_and_removal(copies, large):
    sent, fetched = copies
    ns.remove(large.image, device="cuda")
    assert sent.count(large.image.shape) == 1
    assert large.image.shape in fetched


def test_nothing_comes_back_between_the_filters_and_the_scores(copies, scene):
    _, fetched = copies
    ns.detect(scene.image, "lookop", device="cuda")
    assert fetched[0] == (ns.segment(scene.image).max(),)


def test_the_network_in_floats_gives_the_quantised_one_s_masks(scene):
    onnx = pytest.importorskip("onnx")
    from napari_shadow.core.float_graph import without_integers

    model = ns.load_model("deep")
    graph = without_integers(model.deep.network.tobytes())
    steps = {node.op_type for node in onnx.load_from_string(graph).graph.node}
    assert not steps & {"MatMulInteger", "DynamicQuantizeLinear"}
    restated = replace(model, deep=replace(model.deep, network=np.frombuffer(graph, np.uint8)))
    assert (
        ns.detect(scene.image, model=restated).mask == ns.detect(scene.image).mask
    ).mean() > 0.999


@settings(max_examples=40, derandomize=True)
@given(array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6), st.sampled_from([1, -1, 2]))
def test_opencvs_arithmetic_is_numpys_for_any_shape_and_layout(shape, step):
    values = np.random.default_rng(0).uniform(1e-3, 20, (3, *shape)).astype("f4")[::step].T
    np.testing.assert_allclose(backend.exp(-values), np.exp(-values), rtol=1e-5, strict=True)
    np.testing.assert_allclose(backend.log(values), np.log(values), atol=1e-6, strict=True)
    halves = values.astype("f2")
    np.testing.assert_array_equal(backend.as_floats(values, 16), halves, strict=True)
    np.testing.assert_array_equal(backend.as_floats(halves), halves.astype("f4"), strict=True)


def test_halving_floats_keeps_the_mark_of_no_data():
    values = np.array([[np.nan, -65504, 65504, 0, 1e-7]] * 9, np.float32)
    np.testing.assert_array_equal(backend.as_floats(values, 16), values.astype("f2"))
