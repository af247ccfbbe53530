"""The CSV of per-photo figures, and the self-contained HTML report. Names stay text in both."""

import base64
import io
import platform
from collections.abc import Callable
from html import escape
from importlib.metadata import version
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from napari_shadow.comparison.evaluation import Evaluation, Record
from napari_shadow.comparison.measures import MEASURES
from napari_shadow.comparison.tables import Table, tabulate
from napari_shadow.core import metrics
from napari_shadow.io.tables import to_csv

WORST_CASES = 6
UNPREFIXED = ("masks", "images")  # the other measures' columns start with their names
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .8rem; text-align: right; white-space: pre }
th:first-child, td:first-child { text-align: left }
tr.main td { border-top: 1px solid #bbb; font-weight: 600 }
ul, tr.detail { color: #555; font-size: .9em }
img { max-width: 100% } .plots img { width: 33rem } figure { margin: 0 0 2rem }
"""


def to_figures(evaluation: Evaluation) -> bytes:
    rows: list[dict[str, Any]] = []
    for name, record in evaluation.records.items():
        main = record.main_measure
        protocol = evaluation.protocol(record, main) if main else {}
        topics = [topic for topic in ("size", "threshold", "error", "truth") if topic in protocol]
        stated = "; ".join(f"{topic}: {protocol[topic]}" for topic in topics)
        for photo, outcome in record.outcomes.items():
            scores = {
                (key if measure in UNPREFIXED else f"{measure}_{key}"): value
                for measure, sums in outcome.errors.items()
                for key, value in sums.summary().items()
                if key != "n"
            }
            texts = {"photo": photo, "method": name, "status": outcome.problem or "ok"}
            rows.append(texts | {"seconds": outcome.seconds} | scores | {"protocol": stated})
    keys = dict.fromkeys(key for row in rows for key in row if key != "protocol")
    return to_csv([*keys, "protocol"], sorted(rows, key=lambda row: str(row["photo"])))


def _image(data: bytes, kind: str, description: str) -> str:
    encoded = base64.b64encode(data).decode()
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{encoded}">'


def _plot(
    curves: dict[str, tuple[np.ndarray, np.ndarray]], across: str, up: str, **style: str
) -> str:
    if not curves:
        return ""
    figure = Figure(figsize=(5.5, 3.8), layout="constrained")
    axes = figure.subplots()
    lines = [
        axes.plot(*points, color=COLOURS[index % len(COLOURS)], **style)[0]  # type: ignore[arg-type]
        for index, points in enumerate(curves.values())
    ]
    for text in axes.legend(lines, list(curves), frameon=False).get_texts():
        text.set_parse_math(False)
    axes.set(xlabel=across, ylabel=up, xlim=(0, None), ylim=(0, 1.02))
    axes.grid(alpha=0.25)
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=150)
    return _image(buffer.getvalue(), "png", f"{up} against {across}")


def _plots(records: dict[str, Record]) -> str:
    plots = []
    for measure in dict.fromkeys(filter(None, (r.main_measure for r in records.values()))):
        key, across = MEASURES[measure].headline, MEASURES[measure].headline_name
        errors = {}
        for name, record in records.items():
            by_photo = [sums.summary()[key] for sums in record.errors(measure).values()]
            if given := [value for value in by_photo if value is not None]:
                errors[name] = np.sort([0, *given])
        curves = {name: (x, np.linspace(0, 1, len(x))) for name, x in errors.items()}
        plots.append(
            _plot(curves, across, "share of photos within that error", drawstyle="steps-post")
        )
    curves = {
        n: metrics.precision_recall(r.levels)[::-1] for n, r in records.items() if r.levels.any()
    }
    plots.append(_plot(curves, "recall", "precision"))
    return f'<p class="plots">{"".join(plots)}</p>'


def _list(lines: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def _table(table: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        kind = "detail" if cells[0].startswith("  ") else "main"
        return (
            f'<tr class="{kind}">' + "".join(f"<{tag}>{escape(c)}</{tag}>" for c in cells) + "</tr>"
        )

    body = "".join(row(cells, "td") for cells in table.rows)
    return f"<table>{row(table.headings, 'th')}{body}</table>{_list(table.notes)}"


def _provenance(evaluation: Evaluation) -> list[str]:
    """What someone needs to know to get these figures again."""
    import onnxruntime

    photos = {photo for record in evaluation.records.values() for photo in record.outcomes}
    versions = {
        "napari-shadow": version("napari-shadow"),
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "OpenCV": cv2.__version__,
        "ONNX Runtime": onnxruntime.__version__,
    }
    return [
        f"Data set: {evaluation.dataset} ({len(photos)} photos).",
        *([f"Truth: {evaluation.truth}."] if evaluation.truth else []),
        *(f"{name}: {record.contender.origin}." for name, record in evaluation.records.items()),
        f"Versions: {', '.join(map(' '.join, versions.items()))}.",
    ]


def to_html(
    evaluation: Evaluation, ranking: list[str], figure_of: Callable[[str], np.ndarray]
) -> bytes:
    """`ranking` names the photos, the worst first."""
    tables = tabulate(evaluation.summary())
    title = escape(f"Shadow comparison on {evaluation.dataset}")
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{title}</title><style>{STYLE}</style><h1>{title}</h1>",
        _list(_provenance(evaluation)),
        *map(_table, tables),
        _plots(evaluation.records)
        if tables
        else "<p>No true masks were given, so nothing is scored.</p>",
    ]
    if evaluation.problems:
        parts += ["<h2>Problems</h2>", _list(evaluation.problems)]
    parts.append("<h2>Worst cases</h2>" if tables else "<h2>Where they disagree most</h2>")
    for name in ranking[:WORST_CASES]:
        Image.fromarray(figure_of(name)).save(buffer := io.BytesIO(), "JPEG", quality=88)
        picture = _image(buffer.getvalue(), "jpeg", name)
        parts.append(f"<figure><figcaption><b>{escape(name)}</b></figcaption>{picture}</figure>")
    return "\n".join([*parts, "</html>"]).encode("utf-8", "replace")
