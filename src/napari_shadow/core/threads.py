"""Sharing pieces of array work among the cores. NumPy and OpenCV release the GIL meanwhile."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import cv2

MOST_THREADS = 4  # more would only queue for the GIL
LEAST_PIECES = 5  # fewer are done before the threads would have started
# How many tasks run side by side, this one among them.
ABREAST = ContextVar("abreast", default=1)


def own_cores() -> int:
    """This task's share. Threads beyond it would only wait for each other."""
    return max(1, cv2.getNumThreads() // ABREAST.get())


def pool_of(threads: int) -> ThreadPoolExecutor:
    """Its threads divide this task's cores among them."""
    abreast = ABREAST.get() * threads
    return ThreadPoolExecutor(threads, initializer=ABREAST.set, initargs=(abreast,))


def map_in_threads[Piece, T](task: Callable[[Piece], T], pieces: Iterable[Piece]) -> list[T]:
    pieces, threads = list(pieces), min(own_cores(), MOST_THREADS)
    if threads < 2 or len(pieces) < LEAST_PIECES:
        return list(map(task, pieces))
    with pool_of(threads) as pool:
        return list(pool.map(task, pieces))
