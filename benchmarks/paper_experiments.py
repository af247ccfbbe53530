"""The LooKOP paper's experiments: `python -m benchmarks.paper_experiments DATA [PART...]`."""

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
from napari_shadow.core.learning.kernels import kernel_matrix
from napari_shadow.core.model import FORMS, LookopModel
from napari_shadow.core.progress import finish
from napari_shadow.core.regions.features import concatenate, select
from napari_shadow.core.training import lookop as training
from napari_shadow.core.training.examples import Example, TrainingSettings, learn_codebook
from napari_shadow.io.datasets import Examples, list_dataset

SETS = ("ucf", "uiuc")
STEPS = (1, 100, 300, 500)
SEEDS = (0, 1, 2)
CHECK_SEEDS = range(6)
CHECK_REGIONS = 3000


def read(data: Path, name: str, part: str) -> list[Example]:
    return list(Examples(list_dataset(data / name / part)))


def ablate(model: LookopModel, examples: list[Example]) -> list[metrics.MaskErrors]:
    """Errors with no pairwise terms, with affinity only, and with both."""
    totals = [metrics.MaskErrors()] * 3
    for example in examples:
        both = finish(lookop.analyse_with_mrf(example.photo, model))
        affinity = replace(both, model=replace(model, disparity_weight=0.0))
        for index, analysis in enumerate((replace(both, terms=None), affinity, both)):
            mask = conclude(example.photo, analysis, None).mask
            totals[index] += metrics.mask_errors(mask, example.mask)
    return totals


def accuracy(errors: metrics.MaskErrors) -> float:
    return 100 * (1 - (errors.missed + errors.overmarked) / (errors.shadow + errors.lit))


def pairwise_terms(data: Path) -> None:
    heading("Trained on", "Form", "No pairwise", "Affinity", "Both", "Acc. UCF", "Acc. UIUC")
    tests = {name: read(data, name, "test") for name in SETS}
    for name in SETS:
        for form in FORMS:
            work = training.train(read(data, name, "train"), TrainingSettings(form), CPU)
            model = finish(work)["lookop"]
            errors = {other: ablate(model, examples) for other, examples in tests.items()}
            rates = [total.summary()["ber"] for total in errors[name]]
            row(name, form, *rates, *(accuracy(errors[other][0]) for other in SETS))


def region_ber(test: training.RegionTable, predicted: np.ndarray) -> float:
    return 100 * np.where(predicted, test.lit, test.shadow).sum() / test.weights.sum()


def kernel_search(data: Path) -> None:
    """In the paper's form, and scored on regions weighted by their pixels, before refinement."""
    heading("Set", "Colour distance", *(f"Step {step}" for step in STEPS), "SVM, last kernel")
    paper = TrainingSettings("paper")
    for name in SETS:
        examples = read(data, name, "train")
        codebook = finish(learn_codebook(examples, 0, CPU))
        train, test = (
            training.tabulate(finish(training.label_photos(photos, codebook, paper, CPU)), "paper")
            for photos in (examples, read(data, name, "test"))
        )
        all_chi2 = dict.fromkeys(training.PAPER_METRICS, "chi2")
        for label, distances in (("EMD", training.PAPER_METRICS), ("χ²", all_chi2)):
            runs = []
            for seed in SEEDS:
                work = training.search(train, distances, replace(paper, seed=seed), CPU)
                rows, history = finish(work)
                parts, positive = select(train.parts, rows), train.positive[rows]
                predictions = []
                for step in STEPS:
                    fitted = training.fit_exact(history[step - 1].kernel, parts, {}, positive, CPU)
                    predictions.append(fitted.probabilities(test.parts) > 0.5)
                own, others = (
                    kernel_matrix(fitted.kernel, p, parts, CPU) for p in (parts, test.parts)
                )
                predictions.append(SVC(kernel="precomputed").fit(own, positive).predict(others))
                runs.append([region_ber(test, predicted) for predicted in predictions])
            row(name, label, *(f"{np.mean(r):.1f} ± {np.std(r):.1f}" for r in np.transpose(runs)))


def fast_search(data: Path) -> None:
    """The test BER of the kernel that each search finds, with the exact LSSVM fitted to it."""
    heading("Form", "Search", *(f"Seed {seed}" for seed in CHECK_SEEDS), "Mean")
    codebook, plain = ns.load_model("paper").lookop.textons, TrainingSettings("paper")
    train, test = (
        finish(training.label_photos(examples, codebook, plain, CPU))
        for examples in (read(data, "ucf", p) + read(data, "sbu", p) for p in ("train", "test"))
    )
    for form in FORMS:
        table, scored = training.tabulate(train, form), training.tabulate(test, form)
        unscaled = concatenate([photo.features.parts for photo in test])
        for exact in (True, False):
            errors = []
            for seed in CHECK_SEEDS:
                settings = TrainingSettings(form, regions=CHECK_REGIONS, seed=seed, exact=exact)
                rows, history = finish(
                    training.search(table, training.METRICS[form], settings, CPU)
                )
                given = select(table.parts, rows), table.scales, table.positive[rows]
                fitted = training.fit_exact(history[-1].kernel, *given, CPU)
                errors.append(region_ber(scored, fitted.probabilities(unscaled) > 0.5))
            cells = (f"{error:.2f}" for error in (*errors, np.mean(errors)))
            row(form, "exact" if exact else "fast", *cells)


if __name__ == "__main__":
    run_parts(__doc__, pairwise_terms, kernel_search, fast_search)
