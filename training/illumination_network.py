"""The network of the `illumination` remover: a U-Net that predicts a matte and a gain field."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from training.fitting import conv, enlarge

CELL = 16  # sides must be a multiple of this
WIDTHS = (16, 32, 64, 128)  # at 1/2, 1/4, 1/8 and 1/16 size
HINTS = 7
HEADS = 4


def contrast_hint(sums: torch.Tensor) -> torch.Tensor:
    """Mean log colour of nearby lit and shaded pixels, and whether there are both."""
    lit, shaded = functional.avg_pool2d(sums, 5, 1, 2).split(4, 1)
    lit_mean, shaded_mean = lit[:, :3] / (lit[:, 3:] + 1e-3), shaded[:, :3] / (shaded[:, 3:] + 1e-3)
    both = torch.clamp(20 * torch.minimum(lit[:, 3:], shaded[:, 3:]), max=1)
    return torch.cat([2 * (lit_mean - shaded_mean) * both, lit_mean, both], 1)


class Attention(nn.Module):
    """Lets a shaded place consult lit places of the same material anywhere in the photo."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = conv(width, width)
        self.norm = nn.LayerNorm(width)
        self.inputs = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        features = features + self.local(features)
        count, width, rows, columns = features.shape
        tokens = self.inputs(self.norm(features.flatten(2).transpose(1, 2)))
        tokens = tokens.reshape(count, -1, 3, HEADS, width // HEADS)
        query, key, value = tokens.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        return features + self.output(mixed.reshape(count, rows, columns, width)).permute(
            0, 3, 1, 2
        )


class IlluminationNetwork(nn.Module):
    """sRGB in 0..1 and a mask -> the matte's logit, and the umbra's log gain at 1/2 size."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv(7, WIDTHS[0], 2, size=5), conv(WIDTHS[0], WIDTHS[0]))
        steps = list(pairwise(WIDTHS))
        self.down = nn.ModuleList(conv(fine, coarse, 2) for fine, coarse in steps)
        self.hint = nn.ModuleList(nn.Conv2d(HINTS, coarse, 1) for _, coarse in steps)
        self.encode = nn.ModuleList(conv(coarse, coarse) for _, coarse in steps)
        self.middle = nn.Sequential(*(Attention(WIDTHS[-1]) for _ in range(3)))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.decode = nn.ModuleList(
            nn.Sequential(conv(fine, fine), conv(fine, fine)) for fine, _ in steps[::-1]
        )
        self.broad_gain = nn.Conv2d(WIDTHS[-1], 3, 1)
        self.head = nn.Conv2d(WIDTHS[0], 4 + 3, 3, padding=1)
        for layer in (self.broad_gain, self.head):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, image: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logs = torch.log(image + 0.02)
        logs = logs - logs.mean((2, 3), True)
        features = self.stem(torch.cat([image * 4 - 2, 2 * logs, 2 * mask - 1], 1))
        logs, inside = functional.avg_pool2d(logs, 2), functional.avg_pool2d(mask, 2)
        sums = torch.cat([logs * (1 - inside), 1 - inside, logs * inside, inside], 1)
        skips = []
        for down, hint, encode in zip(self.down, self.hint, self.encode, strict=True):
            skips.append(features)
            sums = functional.avg_pool2d(sums, 2)
            features = down(features) + hint(contrast_hint(sums))
            features = features + encode(features)
        features = self.middle(features)
        broad = self.broad_gain(features).float()
        for narrow, decode in zip(self.narrow, self.decode, strict=True):
            features = skips.pop() + enlarge(narrow(features), 2)
            features = features + decode(features)
        matte, gain = self.head(features).float().split([4, 3], 1)
        return functional.pixel_shuffle(matte, 2), 1.5 + 0.3 * (enlarge(broad, 8) + gain)
