"""An evaluation's summary as LaTeX tables, in which users' names stay text."""

import re

from napari_shadow.comparison.evaluation import Summary
from napari_shadow.comparison.measures import MEASURES, Column, Measure
from napari_shadow.comparison.tables import by_measure, number, protocol_notes

PREAMBLE = r"% Needs \usepackage{booktabs}."
ESCAPES = {
    **{symbol: f"\\{symbol}" for symbol in "#$%&_{}"},
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},  # the end of the row above would take them
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "Δ": r"$\Delta$",
    "×": r"$\times$",
    "′": r"$'$",
}


def escape(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    escaped = printable.translate(str.maketrans(ESCAPES))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # two in a row would make a dash or a quote


def _cells(column: Column, values: list[float | None]) -> list[str]:
    """The best is bold, as are those that print the same."""
    given = [value for value in values if value is not None]
    best = (max if column.more_is_better else min)(given) if len(given) > 1 else None
    texts = [number(column, value) for value in values]
    return [rf"\textbf{{{t}}}" if given[1:] and t == number(column, best) else t for t in texts]


def _table(measure: Measure, group: Summary, dataset: str) -> list[str]:
    counts = {scores["n"] for scores in group.values()}
    size = f" ({max(counts)} {measure.counts})" if len(counts) == 1 else ""
    # Figures from different photos are not comparable, so then each row says how many it has.
    names = [n if size else f"{n} ({s['n']} {measure.counts})" for n, s in group.items()]
    notes = [note for topic, note in protocol_notes(group).items() if topic != "intervals"]
    caption = " ".join([f"{measure.title} on {dataset}{size}.", *notes])
    headings = [
        escape(c.heading) + (r" $\uparrow$" if c.more_is_better else r" $\downarrow$")
        for c in measure.columns.values()
    ]
    columns = [_cells(c, [s[key] for s in group.values()]) for key, c in measure.columns.items()]

    def row(*cells: str) -> str:
        return f"    {' & '.join(cells)} \\\\"

    return [
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{escape(caption)}}}",
        r"  \smallskip",
        rf"  \begin{{tabular}}{{l{'r' * len(columns)}}}",
        r"    \toprule",
        row("Method", *headings),
        r"    \midrule",
        *(row(escape(name), *cells) for name, *cells in zip(names, *columns, strict=True)),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]


def to_latex(summary: Summary) -> bytes:
    """One table for each measure, to `\\input` or to paste."""
    lines = [PREAMBLE]
    for measure, group in by_measure(summary).items():
        dataset = summary[next(iter(group))]["dataset"]
        lines += ["", *_table(MEASURES[measure], group, dataset)]
    return "\n".join([*lines, ""]).encode()
