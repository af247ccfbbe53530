"""Tasks on this machine's cores."""

from itertools import count, islice

import cv2
import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.batch.scheduling import TASKS_PER_WORKER, Scheduler
from napari_shadow.core.threads import own_cores


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 4)


@pytest.mark.parametrize(("tasks", "cores"), [(0, 0), (1, 4), (2, 2), (9, 1)])
def test_tasks_divide_the_cores_and_come_back_in_order(tasks, cores):
    results = Scheduler().map(lambda number: (number, own_cores()), range(tasks))
    assert list(results) == [(number, cores) for number in range(tasks)]


def test_only_a_few_tasks_are_taken_ahead():
    numbers = count()
    assert list(islice(Scheduler().map(abs, numbers), 3)) == [0, 1, 2]
    assert next(numbers) <= 3 + 4 * TASKS_PER_WORKER


def test_a_photo_among_others_is_relit_as_it_is_alone(small_scenes):
    def relit(scene):
        return ns.remove(scene.image, scene.mask).astype(int)

    for scene, among in zip(small_scenes, Scheduler().map(relit, small_scenes), strict=True):
        assert np.abs(among - relit(scene)).max() <= 1
