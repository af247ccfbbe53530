"""An evaluation's summary as rows of text, for the terminal and the report alike."""

from dataclasses import dataclass

from napari_shadow.comparison.evaluation import Summary
from napari_shadow.comparison.measures import MEASURES, Column, Measure


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]


def number(column: Column, value: float | None) -> str:
    return "-" if value is None else f"{value:.{column.decimals}f}"


def _span(column: Column, interval: tuple[float, float] | None) -> str:
    return "-" if interval is None else "–".join(number(column, end) for end in interval)


def by_measure(summary: Summary) -> dict[str, Summary]:
    """For each measure that was taken, the contenders' figures."""
    groups = {
        measure: {name: scores[measure] for name, scores in summary.items() if measure in scores}
        for measure in MEASURES
    }
    return {measure: group for measure, group in groups.items() if group}


def protocol_notes(group: Summary) -> dict[str, str]:
    """A sentence on each topic. Where the contenders differ, it names them."""
    topics: dict[str, dict[str, list[str]]] = {}
    for name, scores in group.items():
        for topic, text in scores["protocol"].items():
            topics.setdefault(topic, {}).setdefault(text, []).append(name)
    notes = {}
    for topic, texts in topics.items():
        parts = (t if len(texts) == 1 else f"{t} ({', '.join(n)})" for t, n in texts.items())
        notes[topic] = f"{topic.capitalize()}: {'; '.join(parts)}."
    return notes


def _table(measure: Measure, group: Summary) -> Table:
    columns, rows, notes = measure.columns.items(), [], []
    for name, scores in group.items():
        label = f"{name} ({scores['n']} {measure.counts})"
        rows.append([label, *(number(column, scores[key]) for key, column in columns)])
        rows.append(["  95% interval", *(_span(c, scores["intervals"][k]) for k, c in columns)])
        if shown := measure.per_photo:
            means = (number(c, scores["per_photo"][k]) if k in shown else "" for k, c in columns)
            rows.append(["  per photo", *means])
        for other, gaps in scores["versus"].items():
            if gap := gaps.get(measure.headline):
                low, high = gap["interval"]
                notes.append(
                    f"{name} minus {other}, paired: {measure.headline_name} "
                    f"{gap['difference']:+.2f} ({low:+.2f} to {high:+.2f})."
                )
    return Table([measure.title, *(column.heading for _, column in columns)], rows, notes)


def tabulate(summary: Summary) -> list[Table]:
    """One table for each measure. What holds for several is said under the first."""
    tables, said = [], set()
    for measure, group in by_measure(summary).items():
        table = _table(MEASURES[measure], group)
        for topic, note in protocol_notes(group).items():
            if topic in MEASURES[measure].protocol or note not in said:
                table.notes.append(note)
                said.add(note)
        tables.append(table)
    return tables
