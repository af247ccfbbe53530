import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from napari_shadow.core import backend
from napari_shadow.core.backend import CPU
from napari_shadow.core.learning import low_rank, lssvm
from napari_shadow.core.learning.kernels import BaseKernel
from napari_shadow.core.progress import finish


def problem(seed, count):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, 3))
    targets = np.where(points[:, 0] + 0.5 * rng.normal(size=count) > 0, 1.0, -1.0)
    return points, np.exp(-cdist(points, points, "sqeuclidean") / 2), targets


def refit(kernel, targets, ridge, kept, weights=1.0):
    """Scores of all rows from the LSSVM's linear system on the kept ones."""
    count = kept.sum()
    system = np.ones((count + 1, count + 1))
    system[:-1, :-1] = kernel[np.ix_(kept, kept)] + np.eye(count) * ridge / weights
    system[-1, -1] = 0
    solution = np.linalg.solve(system, np.append(targets[kept], 0))
    return kernel[:, kept] @ solution[:-1] + solution[-1]


@given(st.integers(0, 999), st.integers(3, 25), st.floats(0.01, 10))
def test_leave_one_out_equals_real_refits(seed, count, ridge):
    _, kernel, targets = problem(seed, count)
    expected = [refit(kernel, targets, ridge, np.arange(count) != i)[i] for i in range(count)]
    solution = lssvm.solve(lssvm.invert(kernel.copy(), ridge), targets)
    np.testing.assert_allclose(solution.left_out, expected, atol=1e-8)
    fitted = refit(kernel, targets, ridge, np.ones(count, bool))
    np.testing.assert_allclose(kernel @ solution.alphas + solution.bias, fitted, atol=1e-4)


@given(st.integers(0, 999))
def test_leaving_out_groups_equals_real_refits(seed):
    _, kernel, targets = problem(seed, 30)
    groups = np.random.default_rng(seed).integers(7, size=30)
    expected = [refit(kernel, targets, 0.5, groups != groups[i])[i] for i in range(30)]
    np.testing.assert_allclose(
        lssvm.solve(lssvm.invert(kernel, 0.5), targets, groups).left_out, expected, atol=1e-8
    )


@given(st.integers(0, 999), st.integers(2, 12), st.booleans())
def test_scores_from_landmarks_equal_refits_on_the_kernel_that_they_imply(seed, step, grouped):
    _, kernel, targets = problem(seed, 30)
    landmarks, groups = np.arange(0, 30, step), np.arange(30) // (4 if grouped else 1)
    columns = kernel[:, landmarks]
    gram = columns[landmarks] + lssvm.JITTER * np.eye(len(landmarks))
    implied = columns @ np.linalg.solve(gram, columns.T)
    np.fill_diagonal(implied, 1)
    expected = [refit(implied, targets, 0.5, groups != groups[i])[i] for i in range(30)]
    inverse = lssvm.invert_low_rank(columns, landmarks, 0.5)
    found = lssvm.solve(inverse, targets, groups if grouped else None).left_out
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("count", [65, 301, 401])
def test_larger_matrices_are_inverted_in_place(count, monkeypatch):
    monkeypatch.setattr(backend, "SMALL_MATRIX", 400)
    matrix = problem(0, count)[1] + np.eye(count)
    expected = np.linalg.inv(matrix)
    factor = backend.inverse_cholesky(matrix)
    np.testing.assert_allclose(factor @ factor.T, expected, atol=1e-10)
    assert np.shares_memory(factor, matrix)


def test_leave_one_out_equals_equation_7():
    _, kernel, targets = problem(0, 20)
    z = np.vstack([kernel, np.ones(20)])
    m = np.linalg.solve(np.pad(0.3 * kernel, (0, 1)) + z @ z.T, z)
    errors = (m @ targets @ z - targets) / (1 - (z * m).sum(axis=0))
    np.testing.assert_allclose(
        lssvm.solve(lssvm.invert(kernel, 0.3), targets).left_out, targets + errors, atol=1e-6
    )


def test_low_rank_with_every_row_a_landmark_equals_weighted_refits():
    points, kernel, targets = problem(3, 60)
    parts, folds = {"x": points.astype(np.float32)}, np.arange(60) % 3
    weights = np.random.default_rng(0).uniform(0.5, 2, 60)
    base = (BaseKernel("x", "euclidean", 1.0, 2.0),)
    fit = finish(low_rank.solve_low_rank(base, parts, parts, targets, weights, folds, (1.0,), CPU))
    expected = refit(kernel, targets, 1.0, np.ones(60, bool), weights)
    np.testing.assert_allclose(kernel @ fit.alphas + fit.bias, expected, atol=0.01)
    for fold in range(3):
        kept = folds != fold
        expected = refit(kernel, targets, 1.0, kept, weights[kept])
        assert fit.left_out[~kept] == pytest.approx(expected[~kept], abs=0.02)
