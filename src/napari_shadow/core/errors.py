"""The one error that users are meant to see."""

from collections.abc import Mapping
from typing import Any


class ShadowError(ValueError):
    """Bad input. It is a `ValueError`, whose message is one sentence that names the cause.

    Examples
    --------
    >>> try:
    ...     ns.detect(np.zeros(5))
    ... except ns.ShadowError as error:
    ...     print(error)
    A photo is an array of height × width (× channels), not (5,).
    """


def in_brief(error: BaseException) -> str:
    """A library's message, cut to fit in one of our sentences."""
    return " ".join(str(error).split())[:160]


def look_up[T](table: Mapping[Any, T], name: object, kind: str) -> T:
    if name not in table:
        raise ShadowError(f"There is no {kind} called {name!r}; choose from {', '.join(table)}.")
    return table[name]
