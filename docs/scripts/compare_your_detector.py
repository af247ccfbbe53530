"""Follow the tutorial, and keep its figure: `python -m docs.scripts.compare_your_detector`."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).parents[1]
WIDTH = 1400


def _install(project: dict, folder: Path) -> None:
    """The metadata that pip would write, without changing the environment."""
    name, version = project["name"], project["version"]
    (metadata := folder / f"{name.replace('-', '_')}-{version}.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    lines = []
    for group, entries in project["entry-points"].items():
        lines += [f"[{group}]", *map(" = ".join, entries.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))


def follow(folder: Path) -> Path:
    """Run the page's own code in `folder`. Gives the folder of results, with a PNG figure."""
    page = (DOCS / "tutorials/compare-your-detector.md").read_text("utf-8")
    detector, settings, render, command = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    (folder / "my_shadows.py").write_text(detector)
    _install(tomllib.loads(settings)["project"], folder)
    path = os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))
    compare = "-m", "napari_shadow", *shlex.split(command)[1:], "--format", "png"
    for words in (("-c", render), compare):
        environment = os.environ | {"PYTHONPATH": path}
        subprocess.run([sys.executable, *words], cwd=folder, env=environment, check=True)
    return folder / "results"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        picture = Image.open(follow(Path(scratch)) / "comparison.png").convert("RGB")
    picture.thumbnail((WIDTH, WIDTH))
    picture.save(DOCS / "images/compare-your-detector.jpg", quality=85, subsampling=0)
