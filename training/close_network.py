"""The small network that looks at a large photo in tiles, told what the whole view found."""

import torch
from torch import nn
from torch.nn import functional

from napari_shadow.core.detection.close_up import CONTEXT_CELL, CONTEXT_CHANNELS
from training.layers import conv, enlarge

OUTPUTS = ["logits", "removable", "slope"]
FEATURES, FORGETTING = slice(2, -6), 0.5


class CloseNetwork(nn.Module):
    """Takes sRGB in 0..1, with sides that are multiples of 24, and `close_up.context_of` it.

    It adds detail to the whole view's logits.
    """

    def __init__(self) -> None:
        super().__init__()
        self.down2, self.down4, self.down8 = conv(3, 16, 2), conv(16, 32, 2), conv(32, 64, 2)
        self.told = nn.Sequential(
            nn.BatchNorm2d(CONTEXT_CHANNELS), conv(CONTEXT_CHANNELS, 64, size=1)
        )
        self.mix8 = conv(64, 64)
        self.down24 = nn.Sequential(nn.Conv2d(64, 96, 3, 3), nn.ReLU())
        self.middle = nn.ModuleList(conv(96, 96) for _ in range(2))
        self.narrow24, self.up8 = nn.Conv2d(96, 64, 1), conv(64, 64)
        self.narrow8, self.up4 = nn.Conv2d(64, 32, 1), conv(32, 32)
        self.narrow4, self.up2 = nn.Conv2d(32, 16, 1), conv(16, 16)
        self.fine = nn.Conv2d(16, 3, 1)

    def _kept(self, context: torch.Tensor) -> torch.Tensor | float:
        """The whole view's features tell pictures apart, which would let it learn by heart."""
        if not self.training:
            return 1.0
        kept = torch.ones(len(context), CONTEXT_CHANNELS, 1, 1)
        kept[:, FEATURES] = functional.dropout(kept[:, FEATURES], FORGETTING)
        return kept

    def maps(self, image: torch.Tensor, context: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Both logits and the slope, at half size."""
        half = self.down2(torch.log(image + 0.06) + 1)
        quarter = self.down4(half)
        eighth = self.down8(quarter) + self.told(context * self._kept(context))
        eighth = eighth + self.mix8(eighth)
        broad = self.down24(eighth)
        for layer in self.middle:
            broad = broad + layer(broad)
        eighth = self.up8(eighth + enlarge(self.narrow24(broad), 3))
        quarter = self.up4(quarter + enlarge(self.narrow8(eighth), 2))
        fine = self.fine(self.up2(half + enlarge(self.narrow4(quarter), 2))).float()
        change = 2 * fine[:, :2]
        # Only the whole view knows what a large dark thing is, so broad changes are taken out.
        broad = functional.avg_pool2d(functional.avg_pool2d(change, 12), 3, 1, 1, False, False)
        logits = enlarge(context[:, :2], CONTEXT_CELL // 2) + change - enlarge(broad, 12)
        return logits, -3 * functional.softplus(fine[:, 2:])

    def forward(self, image: torch.Tensor, context: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits, slope = self.maps(image, context)
        return *logits.split(1, 1), slope
