"""Running many small tasks on Dask: on this machine's cores, or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.cameras import require

MOST_THREADS = 8  # each holds a photo, and the networks use the other cores anyway
TASKS_PER_WORKER = 4
CONNECTION_SECONDS = 10


@dataclass(frozen=True)
class Scheduler:
    client: Any = None

    def map[T](self, task: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """Results in order. A few tasks are in flight at a time, so memory stays level."""
        remaining = iter(items)
        first = list(islice(remaining, 2))
        if len(first) < 2 and not self.client:
            yield from map(task, first)
            return
        import dask
        from dask.system import CPU_COUNT

        workers = (
            sum(self.client.nthreads().values()) if self.client else min(CPU_COUNT, MOST_THREADS)
        )
        how = (
            {"scheduler": self.client}
            if self.client
            else {"scheduler": "threads", "num_workers": workers}
        )
        while batch := [
            *first,
            *islice(remaining, max(0, TASKS_PER_WORKER * max(workers, 1) - len(first))),
        ]:
            first = []
            calls = (
                dask.delayed(partial(task, item), name="napari-shadow", pure=False)()
                for item in batch
            )
            yield from dask.compute(*calls, **how)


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
