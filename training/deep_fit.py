"""Fine-tune a large network, and have it teach the smaller one that is shipped."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from training import teaching
from training.backbone import BASE, LARGE, Cut
from training.chance import Rng, pick
from training.deep_labels import MOST_TRUST
from training.deep_network import CELL, Seen, ShadowNetwork, with_detail
from training.deep_samples import Sample, Sampler
from training.fitting import Phase, adam, average, fit, optimisers_for
from training.layers import placed, quickly

SIDES = (14 * CELL, 14 * CELL, 18 * CELL)  # the last is about that of a whole photo in use
REMOVABLE_WEIGHT = 0.4
COARSE_WEIGHT = 0.25
TEACHER_TRUST, TEACHER_YIELDS = 0.8, 0.6  # its weight, and how much of that a trusted label takes
# Matching the teacher's tokens also keeps them telling materials apart, which strokes rely on.
TOKEN_WEIGHT = 0.3
RATE_OF_FIRST_BLOCK = 0.4  # of the last one's
REAL = {"sbu": 29, "ucf": 20, "srd": 15, "bath": 3.5, "pages": 0.7, "points": 7, "close up": 3}
SHADOWLESS = {"objects": 3, "shadowless": 3, "flat": 3.5, "overcast": 0.7, "surfaces": 4}
MADE = {"scenes": 7, "hazy scenes": 3, "cast": 5, "broad": 7, "dappled": 4, "plain": 4, "pale": 4}
# A new decoder's errors would only harm the backbone, so at first that is held still.
DECODER = Phase("decoder", 150, 16, 1.0, REAL | {"cast": 8}, decaying=0)
WHOLE = Phase("whole", 1500, 16, 1.0, REAL | SHADOWLESS | MADE | {"linear": 1.5, "srd free": 3})
TAUGHT = Phase("taught", 2000, 16, 0.6, WHOLE.shares | {"taught": 10, "hazy": 7}, decaying=0.8)
# The teacher labels all that the sets leave open, so photos with few labels are worth more.
DISTILLED = Phase(
    "distilled",
    8000,
    24,
    1.0,
    TAUGHT.shares | {"objects": 16, "srd free": 7, "bath": 6, "taught": 13, "plain": 6},
    decaying=0.8,
)


def cross_entropy(logits: torch.Tensor, targets: torch.Tensor, trust: torch.Tensor) -> torch.Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, targets, trust, reduction="none")
    return losses[:, 0].mean() + REMOVABLE_WEIGHT * losses[:, 1].mean()


def entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return cross_entropy(logits, labels[:, 0::2], labels[:, 1::2])


def label_loss(seen: Seen, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    coarse_loss = entropy(seen.coarse, functional.avg_pool2d(labels, 8))
    logits = with_detail(seen.logits, seen.slope, images)
    return entropy(logits, labels) + COARSE_WEIGHT * coarse_loss


class Learner(nn.Module):
    """A network with its loss, which is on the labels and, given one, on a teacher's answers."""

    def __init__(self, cut: Cut) -> None:
        super().__init__()
        self.network = ShadowNetwork(cut)
        self.to_teacher = nn.Linear(cut.width, LARGE.width)

    def forward(
        self, images: torch.Tensor, labels: torch.Tensor, teacher: ShadowNetwork | None
    ) -> torch.Tensor:
        labels = labels * MOST_TRUST
        with quickly():
            seen = self.network(images)
        loss = label_loss(seen, images, labels)
        if teacher is None:
            return loss
        with quickly():
            guessed = self.to_teacher(seen.tokens)
            with torch.no_grad():
                shown = teacher(images)
        known = functional.avg_pool2d(labels[:, 1::2], 2).clamp(max=1)
        trust = TEACHER_TRUST * (1 - TEACHER_YIELDS * known)
        likeness = functional.cosine_similarity(guessed.float(), shown.tokens.float(), 2).mean()
        loss = loss + cross_entropy(seen.logits, torch.sigmoid(shown.logits), trust)
        return loss + TOKEN_WEIGHT * (1 - likeness)


class Course:
    """One network's training, phase by phase."""

    def __init__(self, cut: Cut, rate: float, sampler: Sampler, stem: Path, seed: int) -> None:
        torch.manual_seed(seed)
        self.learner, self.sampler, self.stem, self.seed = placed(Learner(cut)), sampler, stem, seed
        self.network = self.learner.network
        self.tuned = self.network.backbone.blocks[cut.third :]
        decoder = nn.ModuleList(
            p for p in self.network.children() if p is not self.network.backbone
        )
        rates = rate * RATE_OF_FIRST_BLOCK ** torch.linspace(1, 0, len(self.tuned))
        self.optimisers = [
            *optimisers_for(decoder, 1.5e-3, 8e-4),
            adam(self.learner.to_teacher.parameters(), 1e-3),
            *(adam(b.parameters(), r) for b, r in zip(self.tuned, rates.tolist(), strict=True)),
        ]

    def draw(self, phase: Phase, rng: Rng) -> list[Sample]:
        side = pick(rng, SIDES)
        samples = (self.sampler.draw(rng, phase.shares, side) for _ in range(phase.batch))
        return [(image, labels / MOST_TRUST) for image, labels in samples]

    def take(self, phase: Phase, teacher: ShadowNetwork | None = None) -> Path:
        checkpoint = self.stem.with_name(f"{self.stem.name}-{phase.name}.safetensors")
        self.tuned.requires_grad_(phase.name != DECODER.name)
        loss, draw = partial(self.learner, teacher=teacher), partial(self.draw, phase)
        fit(self.learner, self.optimisers, draw, loss, phase, self.seed, checkpoint)
        return checkpoint


def fit_teacher(sampler: Sampler, work: Path, seed: int) -> ShadowNetwork:
    course = Course(LARGE, 6e-5, sampler, work / "teacher", seed)

    def teach(phase: Phase) -> None:
        sampler.learn_from(partial(teaching.taught_labels, course.network, work / phase.name))

    course.take(DECODER)
    whole = course.take(WHOLE)
    teach(TAUGHT)
    taught = course.take(TAUGHT)
    # Each phase ends sure of different mistakes, and the mean of their weights beats both.
    average(course.learner, [whole, taught, taught])
    teach(DISTILLED)
    return course.network


def fit_network(sampler: Sampler, work: Path, seed: int) -> ShadowNetwork:
    teacher = fit_teacher(sampler, work, seed)
    course = Course(BASE, 1.2e-4, sampler, work / "deep", seed)
    course.take(replace(DECODER, shares=DISTILLED.shares), teacher)
    course.take(DISTILLED, teacher)
    return course.network
