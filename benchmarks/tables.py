"""What the benchmark scripts share: their arguments, and Markdown tables."""

import argparse
from collections.abc import Callable
from pathlib import Path

SETS = ("ucf", "uiuc", "sbu", "srd")


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds the sets that the model card lists")
    return parser


def run_parts(description: str | None, *functions: Callable[[Path], None]) -> None:
    parser, parts = data_parser(description), {part.__name__: part for part in functions}
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.data)


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
