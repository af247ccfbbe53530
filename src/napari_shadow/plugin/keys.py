"""Shortcuts that never take a key from napari, another plugin or the user."""

from collections.abc import Callable
from typing import Any

from napari.utils.key_bindings import coerce_keybinding

from napari_shadow.plugin.origins import unwrapped


def bind_if_free(viewer: Any, key: str, action: Callable[[], None]) -> bool:
    """A key that an earlier widget of ours bound counts as free."""

    def pressed(_: Any) -> None:
        action()

    viewer, binding = unwrapped(viewer), coerce_keybinding(key)
    keymaps = [viewer.keymap, *(getattr(kind, "class_keymap", {}) for kind in type(viewer).mro())]
    owners = [keymap[binding] for keymap in keymaps if binding in keymap]
    if any(getattr(owner, "__module__", None) != __name__ for owner in owners):
        return False
    viewer.bind_key(key, pressed, overwrite=True)
    return True
