from itertools import combinations, product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_shadow.core.mrf.cuts import UNLABELLED, minimise, roof_dual
from napari_shadow.core.mrf.energy import Energy

seeds, sizes = st.integers(0, 9999), st.integers(1, 8)


def random_energy(seed, count):
    rng = np.random.default_rng(seed)
    pairs = np.array([p for p in combinations(range(count), 2) if rng.random() < 0.6], int)
    pairs = pairs.reshape(-1, 2)
    return Energy(rng.normal(0, 0.5, (count, 2)), pairs, rng.normal(size=(len(pairs), 2, 2)))


def every_labelling(energy):
    labellings = np.array(list(product([False, True], repeat=len(energy.unaries))))
    return labellings, np.array([energy(labels) for labels in labellings])


@settings(max_examples=150)
@given(seeds, sizes)
def test_qpbo_labels_belong_to_the_optimum(seed, count):
    energy = random_energy(seed, count)
    linear, weights = energy.symmetric_form()
    partial = roof_dual(linear, energy.pairs, weights)
    labellings, energies = every_labelling(energy)
    best, settled = labellings[energies.argmin()], partial != UNLABELLED
    assert (partial[settled] == best[settled]).all()


@given(seeds, sizes)
def test_settling_the_rest_never_raises_the_energy(seed, count):
    energy = random_energy(seed, count)
    start = np.random.default_rng(seed).random(count) < 0.5
    assert energy(minimise(energy, start)) <= energy(start) + 1e-6


@given(seeds, sizes, st.booleans())
def test_submodular_energies_are_solved_exactly_even_in_disguise(seed, count, disguise):
    energy = random_energy(seed, count)
    energy.tables[:, 0, 1] += np.maximum(energy.polynomial()[1], 0) + 0.01
    if disguise:  # renaming some nodes' labels makes their edges supermodular
        for side in (0, 1):
            odd = energy.pairs[:, side] % 2 == 1
            energy.tables[odd] = np.flip(energy.tables[odd], axis=side + 1)
    assert energy(minimise(energy)) <= every_labelling(energy)[1].min() + 1e-6


def test_a_frustrated_triangle_is_left_unlabelled_and_then_settled():
    pairs = np.array([[0, 1], [1, 2], [0, 2]])
    energy = Energy(np.zeros((3, 2)), pairs, np.tile(np.eye(2), (3, 1, 1)))
    linear, weights = energy.symmetric_form()
    assert (roof_dual(linear, pairs, weights) == UNLABELLED).all()
    assert energy(minimise(energy)) == 1
