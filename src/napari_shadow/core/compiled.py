"""Numba loops. Importing Numba takes half a second, which the default methods need not wait for."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

Loop = Callable[..., None]


def compiled(*helpers: Callable[..., Any], fastmath: bool = True) -> Callable[[Loop], Loop]:
    """Compile a loop, and the plain `helpers` that it calls, when it is first run."""

    def decorate(loop: Loop) -> Loop:
        @cache
        def build() -> Loop:
            from numba import njit
            from numba.extending import register_jitable

            for helper in helpers:
                register_jitable(helper)
            function = njit(nogil=True, fastmath=fastmath, error_model="numpy")(loop)
            with suppress(RuntimeError):  # with no writable folder, each process compiles it anew
                function.enable_caching()
            return function

        return lambda *arguments: build()(*arguments)

    return decorate
