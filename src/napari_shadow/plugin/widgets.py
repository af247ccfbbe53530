"""Where napari asks for the widgets. The window keeps responding while one is imported."""

from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module

from qtpy.QtCore import QCoreApplication

PAUSE = 0.005  # seconds that the import has to itself between the window's turns


def __getattr__(name: str) -> type:
    if not name.endswith("Widget"):
        raise AttributeError(name)
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(_load, name)
        while not wait([loading], PAUSE).done:
            QCoreApplication.processEvents()
    return loading.result()


def _load(name: str) -> type:
    from napari_shadow.core.methods import DETECTORS, REMOVERS

    list(DETECTORS | REMOVERS)  # the first listing searches every installed package
    module = import_module(f"napari_shadow.plugin.{name.removesuffix('Widget').lower()}")
    return getattr(module, name)
