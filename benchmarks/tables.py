"""What the benchmark scripts share: their arguments, and Markdown tables."""

import argparse
from pathlib import Path

SETS = ("ucf", "uiuc", "sbu", "srd")


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds ucf, uiuc, sbu and srd")
    return parser


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
