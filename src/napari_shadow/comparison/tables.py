"""An evaluation's summary as rows of text, for the terminal and the report alike."""

from dataclasses import dataclass
from typing import Any

COLUMNS = {
    "ber": "BER %",
    "shadow": "shadow %",
    "lit": "lit %",
    "iou": "IoU",
    "f1": "F1",
    "mae_shadow": "shadow",
    "mae_lit": "lit",
    "mae_all": "all",
    "mae_band": "border",
    "psnr": "PSNR",
    "ssim": "SSIM",
}
PER_PHOTO = ("ber", "iou", "f1")


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]


def _number(key: str, value: float | None) -> str:
    return "-" if value is None else f"{value:.{3 if key in ('iou', 'f1', 'ssim') else 2}f}"


def _span(key: str, interval: tuple[float, float] | None) -> str:
    return "-" if interval is None else "–".join(_number(key, end) for end in interval)


def tabulate(summary: dict[str, dict[str, Any]]) -> list[Table]:
    """One table for detectors and one for removers."""
    tables = []
    for headline, title in (("ber", "BER"), ("mae_shadow", "shadow error")):
        group = {name: scores for name, scores in summary.items() if headline in scores}
        if not group:
            continue
        keys = [key for key in COLUMNS if key in next(iter(group.values()))]
        rows, notes = [], []
        protocol: dict[str, dict[str, list[str]]] = {}
        for name, scores in group.items():
            rows.append([f"{name} ({scores['n']} photos)", *(_number(k, scores[k]) for k in keys)])
            rows.append(["  95% interval", *(_span(k, scores["intervals"][k]) for k in keys)])
            if headline == "ber":
                means = (_number(k, scores["per_photo"][k]) if k in PER_PHOTO else "" for k in keys)
                rows.append(["  per photo", *means])
            for other, gaps in scores["versus"].items():
                if gap := gaps.get(headline):
                    low, high = gap["interval"]
                    notes.append(
                        f"{name} minus {other}, paired: {title} {gap['difference']:+.2f} "
                        f"({low:+.2f} to {high:+.2f})."
                    )
            for topic, text in scores["protocol"].items():
                protocol.setdefault(topic, {}).setdefault(text, []).append(name)
        for topic, texts in protocol.items():
            parts = (t if len(texts) == 1 else f"{t} ({', '.join(n)})" for t, n in texts.items())
            notes.append(f"{topic.capitalize()}: {'; '.join(parts)}.")
        tables.append(Table(["method", *(COLUMNS[key] for key in keys)], rows, notes))
    return tables
