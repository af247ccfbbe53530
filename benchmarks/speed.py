"""Time and peak memory of every feature on the CPU: `python -m benchmarks.speed [PHOTO]`.

The photo is resized to each size, so it should be large. Only the widgets need napari, and a
display.
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

ROWS = "SHADOW_BENCHMARK_ROWS"

# Imported late, since each measuring process imports this file, and must start with nothing loaded.
PARTS = {
    "api": "api_speed",
    "commands": "command_speed",
    "widgets": "widget_speed",
    "search": "search_speed",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, nargs="?", help="by default, scikit-image's coffee")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rows", default="", help="a regular expression for the rows' names")
    arguments = parser.parse_args()
    os.environ[ROWS] = arguments.rows
    for part in arguments.only:
        getattr(import_module(f"benchmarks.{PARTS[part]}"), part)(arguments.photo)
