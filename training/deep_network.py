"""The network of the `deep` detector: a truncated DINOv2 for context, convolutions for edges."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from napari_shadow.core.upsampling import BLACK_LEVEL
from training.backbone import TAPS, WIDTH, Backbone
from training.camera import LUMA
from training.layers import conv, enlarge

CELL = 24  # photo pixels per token
CONTEXT = 96  # channels that a token gives to all of its cell
SUBCELL = 16  # and to each ninth of it
GREY = torch.tensor(LUMA).float()[:, None, None]


class Seen(NamedTuple):
    logits: torch.Tensor  # of shade and of what to remove, at half size
    slope: torch.Tensor  # how the logits change with log brightness, in detail finer than that
    coarse: torch.Tensor  # logits at an eighth
    features: torch.Tensor  # the decoder's, at an eighth
    tokens: torch.Tensor  # N x (1 + cells) x WIDTH, of the last block


def with_detail(logits: torch.Tensor, slope: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
    """Logits at the size of `images`, as the detector carries them to a photo's full size."""
    grey = (images * GREY).sum(1, True)
    smooth = enlarge(torch.log(functional.avg_pool2d(grey, 2) + BLACK_LEVEL), 2)
    detail = torch.log(grey + BLACK_LEVEL) - smooth
    return enlarge(logits, 2) + enlarge(slope, 2) * detail


class ShadowNetwork(nn.Module):
    """Takes sRGB in 0..1, with sides that are multiples of CELL."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in TAPS)
        self.project = nn.Linear(WIDTH * len(TAPS), CONTEXT + 9 * SUBCELL)
        self.down2 = conv(6, 16, 2)
        self.down4 = conv(16, 32, 2)
        self.down8 = conv(32, 48, 2)
        self.up8 = nn.Sequential(conv(CONTEXT + SUBCELL + 48, 64, size=1), conv(64, 64))
        self.narrow8 = nn.Conv2d(64, 32, 1)
        self.up4 = conv(32, 32)
        self.narrow4 = nn.Conv2d(32, 16, 1)
        self.up2 = conv(16, 16)
        self.coarse = nn.Conv2d(64, 2, 1)
        self.fine = nn.Conv2d(16, 3, 1)

    def forward(self, image: torch.Tensor) -> Seen:
        rows, columns = image.shape[2] // CELL, image.shape[3] // CELL
        taps = self.backbone(image, rows, columns)
        taps = [norm(tap) for norm, tap in zip(self.norms, taps, strict=True)]
        context = self.project(torch.cat(taps, 2))[:, 1:]
        context = context.reshape(-1, rows, columns, CONTEXT + 9 * SUBCELL).permute(0, 3, 1, 2)
        shared, ninths = context[:, :CONTEXT], context[:, CONTEXT:]
        logs = torch.log(image + 0.03)
        half = self.down2(torch.cat([image * 4 - 2, 2 * (logs - logs.mean((2, 3), True))], 1))
        quarter = self.down4(half)
        eighth = [enlarge(shared, 3), functional.pixel_shuffle(ninths, 3), self.down8(quarter)]
        features = self.up8(torch.cat(eighth, 1))
        quarter = self.up4(quarter + enlarge(self.narrow8(features), 2))
        half = self.up2(half + enlarge(self.narrow4(quarter), 2))
        coarse, fine = self.coarse(features).float(), self.fine(half).float()
        slope = -3 * functional.softplus(fine[:, 2:])
        return Seen(fine[:, :2] + enlarge(coarse, 4), slope, coarse, features, taps[-1])
