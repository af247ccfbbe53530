"""Running many small tasks: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain, islice
from typing import Any

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.threads import own_cores, pool_of
from napari_shadow.io.cameras import require

MOST_THREADS = 8  # each holds a photo, and the networks use the other cores anyway
TASKS_PER_WORKER = 4
CONNECTION_SECONDS = 10


@dataclass(frozen=True)
class Scheduler:
    client: Any = None

    def map[T](self, task: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """Results in order. A few tasks are in flight at a time, so memory stays level."""
        return self._on_cluster(task, items) if self.client else _on_threads(task, items)

    def _on_cluster[T](self, task: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        import dask

        workers = max(sum(self.client.nthreads().values()), 1)
        for batch in batched(items, TASKS_PER_WORKER * workers, strict=False):
            calls = (
                dask.delayed(partial(task, item), name="napari-shadow", pure=False)()
                for item in batch
            )
            yield from dask.compute(*calls, scheduler=self.client)


def _on_threads[T](task: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    remaining = iter(items)
    first = list(islice(remaining, min(own_cores(), MOST_THREADS)))
    if len(first) < 2:
        yield from map(task, chain(first, remaining))
        return
    with pool_of(len(first)) as pool:
        yield from pool.map(task, chain(first, remaining), buffersize=TASKS_PER_WORKER * len(first))


@contextmanager
def connect(address: str | None) -> Iterator[Scheduler]:
    if not address:
        yield Scheduler()
        return
    distributed = require("distributed", "distributed", "A cluster")
    try:
        client = distributed.Client(address, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ShadowError(f"No Dask scheduler answers at {address}.") from error
    with client:
        yield Scheduler(client)
