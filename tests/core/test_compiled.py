import numpy as np
from numba.core import caching

from napari_shadow.core.compiled import compiled


def test_a_loop_runs_when_no_cache_folder_is_writable(monkeypatch):
    def refuse(_):
        raise PermissionError

    def double(values):
        values *= 2

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    compiled()(double)(values := np.arange(3))
    assert values.tolist() == [0, 2, 4]
