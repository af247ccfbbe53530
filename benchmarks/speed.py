"""Time and peak memory of every feature on the CPU: `python -m benchmarks.speed [PHOTO]`.

The photo is resized to each size, so it should be large. Only the widgets need napari, and a
display.
"""

import argparse
from pathlib import Path

from benchmarks.api_speed import api
from benchmarks.command_speed import commands
from benchmarks.search_speed import search
from benchmarks.widget_speed import widgets

PARTS = {part.__name__: part for part in (api, commands, widgets, search)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, nargs="?", help="by default, scikit-image's coffee")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for part in arguments.only:
        PARTS[part](arguments.photo)
