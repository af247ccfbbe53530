"""The LooKOP paper's experiments: `python -m benchmarks.paper_experiments DATA [PART...]`.

Each figure is a mean and standard deviation over seeds. A seed draws the regions, the search's
steps and the landmarks. The textons and the photos' variants are measured once and shared.
The search is the fast one.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

import napari_shadow as ns
from benchmarks.tables import heading, row, run_parts
from napari_shadow.core import metrics
from napari_shadow.core.backend import CPU
from napari_shadow.core.detection import lookop
from napari_shadow.core.detection.result import conclude
from napari_shadow.core.learning.distances import distance_matrix
from napari_shadow.core.learning.kernels import Kernel, kernel_matrix, weighted_sum
from napari_shadow.core.learning.search import Judge, search_kernel
from napari_shadow.core.model import FORMS, LookopModel
from napari_shadow.core.progress import finish
from napari_shadow.core.regions.features import concatenate, select
from napari_shadow.core.training import lookop as training
from napari_shadow.core.training.examples import (
    Example,
    TrainingSettings,
    balanced_sample,
    learn_codebook,
    weighted_sample,
)
from napari_shadow.io.datasets import Examples, list_dataset

SETS = ("ucf", "uiuc")
STEPS = (1, 100, 300, 500)
SEEDS = range(5)
CHECK_SEEDS = range(6)
CHECK_REGIONS = 3000
MRF_COLUMNS = ("No pairwise", "As printed", "Affinity", "Both", "Least gain")
AS_PRINTED = {"form": "paper", "affinity_floor": None, "affinity_weight": 1, "disparity_weight": 1}
PAPERS_REGIONS = 12_000

Analysed = list[tuple[Example, lookop.LookopAnalysis]]


def read(data: Path, name: str, part: str) -> list[Example]:
    return list(Examples(list_dataset(data / name / part)))


def spreads(runs: list[list[float]]) -> list[str]:
    return [f"{np.mean(each):.1f} ± {np.std(each, ddof=1):.1f}" for each in np.transpose(runs)]


def train_seeds(examples: list[Example], form: str) -> list[LookopModel]:
    codebook = finish(learn_codebook(examples, 0, CPU))
    photos = finish(training.label_photos(examples, codebook, TrainingSettings(form), CPU))
    settings = (TrainingSettings(form, seed=seed, exact=False) for seed in SEEDS)
    return [finish(training.fit_lookop(photos, codebook, each, CPU)) for each in settings]


def classify(models: list[LookopModel], examples: list[Example]) -> Iterator[Analysed]:
    """The examples under each model in turn. The models share their regions and features."""
    first = [finish(lookop.analyse(example.photo, models[0])) for example in examples]
    for model in models:
        chances = (model.classifier.probabilities(each.features.parts) for each in first)
        yield [
            (example, replace(each, model=model, region_probability=chance))
            for example, each, chance in zip(examples, first, chances, strict=True)
        ]


def errors(analysed: Analysed, mrf: dict | None = None) -> metrics.MaskErrors:
    """Without the MRF, or with it after these changes to the model."""
    total = metrics.MaskErrors()
    for example, plain in analysed:
        analysis = plain
        if mrf is not None:
            model = replace(analysis.model, **mrf)
            terms = lookop.pair_terms(analysis.features, model, CPU)
            analysis = replace(analysis, model=model, terms=terms)
        total += metrics.mask_errors(conclude(example.photo, analysis, None).mask, example.mask)
    return total


def accuracy(total: metrics.MaskErrors) -> float:
    return 100 * (1 - (total.missed + total.overmarked) / (total.shadow + total.lit))


def mrf_row(data: Path, name: str, form: str, examples: list[Example]) -> list[str]:
    models = train_seeds(examples, form)
    choices = (None, AS_PRINTED, {"disparity_weight": 0.0}, {})
    own = [
        [errors(each, c) for c in choices] for each in classify(models, read(data, name, "test"))
    ]
    rates = [[total.summary()["ber"] for total in run] for run in own]
    (other,) = set(SETS) - {name}
    crossed = map(errors, classify(models, read(data, other, "test")))
    accuracies = [[accuracy(run[0]), accuracy(c)] for run, c in zip(own, crossed, strict=True)]
    return [*spreads(rates), f"{min(run[0] - run[-1] for run in rates):.1f}", *spreads(accuracies)]


def pairwise_terms(data: Path) -> None:
    heading("Trained on", "Form", *MRF_COLUMNS, "Accuracy", "On the other set")
    for name in SETS:
        for form in FORMS:
            row(name, form, *mrf_row(data, name, form, read(data, name, "train")))


def labels(data: Path) -> None:
    """What accounts for the error on UIUC: its training labels, its few photos, or our regions."""
    own, test = (read(data, "uiuc", part) for part in ("train", "test"))
    more = read(data, "sbu", "train")
    relabelled = [replace(x, mask=ns.detect(x.photo.pixels, "deep").mask) for x in own]
    heading("Extended form on UIUC", "No pairwise terms", "Both")
    for name, examples in (
        ("Training photos model-labelled by `deep`", relabelled),
        ("As many of SBU's photos in their place", more[:: len(more) // len(own)]),
        ("All of SBU's photos added", own + more),
    ):
        runs = list(classify(train_seeds(examples, "extended"), test))
        rates = [[errors(each, mrf).summary()["ber"] for mrf in (None, {})] for each in runs]
        row(name, *spreads(rates))

    def told(example: Example, analysis: lookop.LookopAnalysis) -> lookop.LookopAnalysis:
        shade = example.labels(analysis.segmentation.copy.shape)[0]
        return replace(analysis, region_probability=analysis.segmentation.regions.means(shade))

    best = errors([(example, told(example, analysis)) for example, analysis in runs[0]])
    row("Each test region told its true share of shadow", best.summary()["ber"], "")


def region_ber(test: training.RegionTable, predicted: np.ndarray) -> float:
    return 100 * np.where(predicted, test.lit, test.shadow).sum() / test.weights.sum()


def search_run(
    train: training.RegionTable,
    test: training.RegionTable,
    balanced: bool,
    count: int,
    steps: tuple[int, ...],
    seed: int,
) -> list[float]:
    """The leave-one-out error at the first and last step, and test errors along the way."""
    rng, distances = np.random.default_rng(seed), training.PAPER_METRICS
    ridge = training.RIDGES["paper"]
    if balanced:
        rows = balanced_sample(train.weights * train.labelled, train.positive, count, rng)
    else:
        rows = weighted_sample(train.labelled.astype(float), count, rng)
    parts, positive = select(train.parts, rows), train.positive[rows]
    judge = Judge(parts, distances, positive, None, ridge, CPU, exact=False)
    history = finish(search_kernel(judge, steps[-1], rng))
    to_test = [distance_matrix(m, test.parts[part], parts[part]) for part, m in distances.items()]

    def predict(kernel: Kernel) -> np.ndarray:
        fitted = training.fit_exact(kernel, parts, {}, positive, ridge, CPU)
        return fitted.sigmoid(weighted_sum(kernel, to_test) @ fitted.alphas + fitted.bias) > 0.5

    predictions = [predict(history[step - 1].kernel) for step in steps]
    last = history[-1].kernel
    svm = SVC(kernel="precomputed").fit(kernel_matrix(last, parts, parts, CPU), positive)
    predictions.append(svm.predict(weighted_sum(last, to_test)))
    return [history[0].error, history[-1].error, *(region_ber(test, p) for p in predictions)]


def search_table(data: Path, runs: list[tuple[bool, int, tuple[int, ...]]]) -> None:
    """In the paper's form, and scored on regions weighted by their pixels, before refinement."""
    examples, paper = read(data, "ucf", "train"), TrainingSettings("paper")
    codebook = finish(learn_codebook(examples, 0, CPU))
    train, test = (
        training.tabulate(finish(training.label_photos(photos, codebook, paper, CPU)), "paper")
        for photos in (examples, read(data, "ucf", "test"))
    )
    for is_balanced, count, steps in runs:
        heading("Sample", "Left out, first", "Last", *(f"Step {x}" for x in steps), "SVM")
        scores = [search_run(train, test, is_balanced, count, steps, seed) for seed in SEEDS]
        row(f"{count}, {'balanced' if is_balanced else 'natural'}", *spreads(scores))


def kernel_search(data: Path) -> None:
    search_table(data, [(x, TrainingSettings.regions, STEPS) for x in (True, False)])


def large_search(data: Path) -> None:
    """The paper's sample. It has most of its gain within 100 steps."""
    search_table(data, [(False, PAPERS_REGIONS, STEPS[:2])])


def fast_search(data: Path) -> None:
    """The test BER of the kernel that each search finds, with the exact LSSVM fitted to it."""
    heading("Search", "BER")
    codebook, plain = ns.load_model("paper").lookop.textons, TrainingSettings("paper")
    train, test = (
        finish(training.label_photos(examples, codebook, plain, CPU))
        for examples in (read(data, "ucf", p) + read(data, "sbu", p) for p in ("train", "test"))
    )
    form = "extended"
    table, scored = training.tabulate(train, form), training.tabulate(test, form)
    unscaled = concatenate([photo.features.parts for photo in test])
    for exact in (True, False):
        runs = []
        for seed in CHECK_SEEDS:
            settings = TrainingSettings(form, regions=CHECK_REGIONS, seed=seed, exact=exact)
            rows, history = finish(training.search(table, training.METRICS[form], settings, CPU))
            given = select(table.parts, rows), table.scales, table.positive[rows]
            fitted = training.fit_exact(history[-1].kernel, *given, training.RIDGES[form], CPU)
            runs.append([region_ber(scored, fitted.probabilities(unscaled) > 0.5)])
        row("exact" if exact else "fast", *spreads(runs))


if __name__ == "__main__":
    run_parts(__doc__, pairwise_terms, labels, kernel_search, large_search, fast_search)
