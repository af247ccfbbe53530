"""Write docs/api.md from the public names' docstrings: `python -m docs.scripts.api_page`."""

import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

import napari_shadow as ns

PAGE = Path(__file__).parents[1] / "api.md"
INTRODUCTION = """# API

<!-- Made from the docstrings by `python -m docs.scripts.api_page`. -->

Everything here is in `napari_shadow`. [Python](python.md) says how images and masks are read. The
examples assume these imports:

```python
import numpy as np
import skimage.data

import napari_shadow as ns
```"""
TABLES = {"Parameters", "Attributes", "Returns", "Raises"}


def sections(thing: Any) -> dict[str, str]:
    """A NumPy-style docstring by its headings. The text before the first is under ""."""
    first, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.M)
    return {"": first.strip()} | {h: t.strip() for h, t in zip(rest[::2], rest[1::2], strict=True)}


def items(section: str) -> list[tuple[str, str, str]]:
    """The name, the type and the description of each. One that has no name has only a type."""
    found = re.findall(r"^(?:(\S.*?) : )?(\S.*)((?:\n +.*)*)", section, flags=re.M)
    return [(name, kind, " ".join(text.split())) for name, kind, text in found]


def members(thing: Any) -> dict[str, Any]:
    """A class's own public methods and properties."""
    own = vars(thing).items() if inspect.isclass(thing) else ()
    return {
        name: member
        for name, member in own
        if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property))
    }


def parameters(function: Any) -> list[inspect.Parameter]:
    found = inspect.signature(function).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self"]


def _table(heading: str, section: str) -> str:
    lines = [f"| {heading} | Type | Meaning |", "|---|---|---|"]
    for name, kind, text in items(section):
        cells = ", ".join(f"`{word}`" for word in name.split(", ") if word), kind, text
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines)


def _describe(name: str, thing: Any, level: str) -> list[str]:
    parts = [f"{level} {name}"]
    if inspect.isfunction(thing):
        call = f"{name}{inspect.Signature(parameters(thing))}"
        parts.append(f"```text\n{textwrap.fill(call, 96, subsequent_indent='    ')}\n```")
    for heading, text in sections(thing).items():
        if heading in TABLES:
            parts.append(_table(heading, text))
        elif heading == "Examples":
            blocks = text.split("\n\n")
            parts += [f"```pycon\n{x}\n```" if x.startswith(">>>") else x for x in blocks]
        else:
            parts.append(f"**{heading}.** {text}" if heading else text)
    for member_name, member in members(thing).items():
        parts += _describe(f"{name}.{member_name}", member, level + "#")
    return parts


def page() -> str:
    public = {name: getattr(ns, name) for name in ns.__all__}
    functions_first = sorted(public, key=lambda name: inspect.isclass(public[name]))
    parts = [INTRODUCTION, " · ".join(f"[{name}](#{name.lower()})" for name in functions_first)]
    for name in functions_first:
        parts += _describe(name, public[name], "##")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
