"""Sharing pieces of array work among the cores. NumPy and OpenCV release the GIL meanwhile."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import cv2

MOST_THREADS = 4  # more would only queue for the GIL
LEAST_PIECES = 5  # fewer are done before the threads would have started


def map_in_threads[Piece, T](task: Callable[[Piece], T], pieces: Iterable[Piece]) -> list[T]:
    pieces, threads = list(pieces), min(cv2.getNumThreads(), MOST_THREADS)
    if threads < 2 or len(pieces) < LEAST_PIECES:
        return list(map(task, pieces))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(task, pieces))
