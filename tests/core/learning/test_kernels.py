import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import wasserstein_distance
from sklearn.svm import SVC

from napari_shadow.core.backend import CPU
from napari_shadow.core.learning import lssvm, search
from napari_shadow.core.learning.distances import distance_matrix
from napari_shadow.core.learning.kernels import BaseKernel, kernel_matrix, paired_kernel
from napari_shadow.core.learning.platt import fit_sigmoid
from napari_shadow.core.progress import finish
from napari_shadow.core.training.neighbours import COSTS, fit_svm

SLOW = {
    "emd": lambda a, b: wasserstein_distance(range(len(a)), range(len(a)), a, b),
    "chi2": lambda a, b: (
        sum((x - y) ** 2 / (x + y) for x, y in zip(a, b, strict=True) if x + y) / 2
    ),
    "euclidean": lambda a, b: ((a - b) ** 2).sum(),
}


def histograms(rng, count, bins=9):
    counts = rng.poisson(0.8, (count, bins)) + np.eye(bins)[0]
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


@given(st.sampled_from(list(SLOW)), st.integers(0, 999))
def test_distances_equal_their_definitions(metric, seed):
    rng = np.random.default_rng(seed)
    first, second = histograms(rng, 3), histograms(rng, 19)
    expected = [[SLOW[metric](a, b) for b in second] for a in first]
    np.testing.assert_allclose(distance_matrix(metric, first, second), expected, atol=1e-5)


def test_the_kernel_of_pairs_is_the_matrix_at_those_pairs():
    parts = {"h": histograms(np.random.default_rng(0), 8)}
    kernel = tuple(BaseKernel("h", metric, 1 / 3, 0.7) for metric in SLOW)
    matrix, pairs = kernel_matrix(kernel, parts, parts, CPU), np.array([[0, 5], [7, 2]])
    np.testing.assert_allclose(np.diag(matrix), 1, atol=1e-5)
    np.testing.assert_allclose(paired_kernel(kernel, parts, pairs), matrix[*pairs.T], atol=1e-5)


@given(st.integers(0, 999), st.floats(0, 6))
def test_platt_scaling_finds_the_most_likely_sigmoid(seed, separation):
    positive = np.arange(60) < 17
    scores = np.random.default_rng(seed).normal(size=60) + separation * positive
    targets = np.where(positive, 18 / 19, 1 / 45)

    def loss(ab):
        exponent = ab[0] * scores + ab[1]
        return targets @ np.logaddexp(0, exponent) + (1 - targets) @ np.logaddexp(0, -exponent)

    found = fit_sigmoid(scores, positive)
    assert [found.a, found.b] == pytest.approx(minimize(loss, [0, 0]).x, abs=1e-3)


def test_the_search_favours_the_informative_part_and_stays_on_its_grid():
    rng = np.random.default_rng(0)
    parts = {name: rng.normal(size=(120, 2)).astype(np.float32) for name in ("signal", "noise")}
    positive = parts["signal"].prod(axis=1) > 0
    metrics = dict.fromkeys(parts, "euclidean")
    judge = search.Judge(parts, metrics, positive, None, 1.0, CPU, exact=True)
    history = finish(search.search_kernel(judge, 90, rng))
    errors = [trial.error for trial in history]
    assert len(errors) == 90
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < min(8, errors[0])
    signal, noise = history[-1].kernel
    assert signal.weight + noise.weight == pytest.approx(1)
    mean = distance_matrix("euclidean", parts["signal"], parts["signal"]).sum() / (120 * 119)
    assert np.isclose(signal.sigma / mean, search.SIGMA_MULTIPLES, rtol=1e-3).any()


def test_the_stored_svm_scores_as_scikit_learn_does():
    vectors = np.random.default_rng(0).normal(size=(150, 4)).astype(np.float32)
    positive = np.hypot(*vectors[:, :2].T) < 1.1
    stored = finish(fit_svm(vectors, positive))
    scaled, gamma = vectors * stored.scales["pair"], 1 / stored.kernel[0].sigma
    originals = [
        SVC(C=c, gamma=gamma).fit(scaled, positive).decision_function(scaled) for c in COSTS
    ]
    assert min(np.abs(stored.scores({"pair": vectors}) - o).max() for o in originals) < 1e-2
    assert ((stored.probabilities({"pair": vectors}) > 0.5) == positive).mean() > 0.9


def test_the_judge_equals_one_whole_kernel_and_the_fast_one_comes_close():
    rows = np.random.default_rng(0).dirichlet(np.ones(7), 1500).astype(np.float32)
    parts, positive = {"h": rows}, rows[:, 0] + rows[:, 3] > 0.25
    kernel = (BaseKernel("h", "emd", 1.0, 0.7),)
    inverse = lssvm.invert(kernel_matrix(kernel, parts, parts, CPU), 1.0)
    expected = lssvm.solve(inverse, np.where(positive, 1.0, -1.0)).left_out
    exact, fast = (
        search.Judge(parts, {"h": "emd"}, positive, None, 1.0, CPU, exact=each).left_out(kernel)
        for each in (True, False)
    )
    np.testing.assert_allclose(exact, expected, atol=1e-4)
    assert 0.97 < np.corrcoef(fast, expected)[0, 1] < 0.99999
