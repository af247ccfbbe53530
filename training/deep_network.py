"""The network of the `deep` detector: a truncated DINOv2 for context, convolutions for edges."""

import timm
import torch
from torch import nn
from torch.nn import functional

from training.fitting import conv, enlarge

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
CELL = 24  # photo pixels per token
PATCH = 14
BLOCKS = 9
FROZEN_BLOCKS = 3
TAPS = (2, 5, 8)
WIDTH = 384
POSITION_GRID = 18


class ShadowNetwork(nn.Module):
    """Takes sRGB in 0..1, with sides that are multiples of CELL."""

    def __init__(self) -> None:
        super().__init__()
        vit = timm.create_model(BACKBONE, pretrained=True, drop_path_rate=0.1)
        self.embed = vit.patch_embed.proj.requires_grad_(False)
        self.blocks = vit.blocks[:BLOCKS]
        self.blocks[:FROZEN_BLOCKS].requires_grad_(False)
        positions = vit.pos_embed.detach()
        grid = positions[:, 1:].reshape(1, 37, 37, WIDTH).permute(0, 3, 1, 2)
        grid = functional.interpolate(grid, POSITION_GRID, mode="bicubic", antialias=True)
        self.register_buffer("positions", grid)
        self.register_buffer("summary_token", vit.cls_token.detach() + positions[:, :1])
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.register_buffer("spread", torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in TAPS)
        self.project = nn.Linear(WIDTH * len(TAPS), 96)
        self.down2 = conv(6, 16, 2)
        self.down4 = conv(16, 32, 2)
        self.down8 = conv(32, 48, 2)
        self.up8 = nn.Sequential(conv(96 + 48, 64, size=1), conv(64, 64))
        self.narrow8 = nn.Conv2d(64, 32, 1)
        self.up4 = conv(32, 32)
        self.narrow4 = nn.Conv2d(32, 16, 1)
        self.up2 = conv(16, 16)
        self.coarse = nn.Conv2d(64, 1, 1)
        self.fine = nn.Conv2d(16, 1, 1)

    def context(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The tokens of all taps, projected for the decoder, and those of the last tap."""
        rows, columns = image.shape[2] // CELL, image.shape[3] // CELL
        small = functional.interpolate(image, (rows * PATCH, columns * PATCH), mode="bilinear")
        tokens = self.embed((small - self.mean) / self.spread)
        tokens = tokens + functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = tokens.flatten(2).transpose(1, 2)
        tokens = torch.cat([self.summary_token.expand(tokens.shape[0], -1, -1), tokens], 1)
        taps = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in TAPS:
                taps.append(self.norms[len(taps)](tokens[:, 1:]))
        projected = self.project(torch.cat(taps, 2))
        return tuple(
            grid.reshape(-1, rows, columns, width).permute(0, 3, 1, 2)
            for grid, width in ((projected, 96), (taps[-1], WIDTH))
        )

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Logits at 1/2 and 1/8 size, the decoder's features at 1/8, and the last tokens."""
        logs = torch.log(image + 0.03)
        half = self.down2(torch.cat([image * 4 - 2, 2 * (logs - logs.mean((2, 3), True))], 1))
        quarter = self.down4(half)
        context, tokens = self.context(image)
        eighth = torch.cat([enlarge(context, 3), self.down8(quarter)], 1)
        features = self.up8(eighth)
        quarter = self.up4(quarter + enlarge(self.narrow8(features), 2))
        half = self.up2(half + enlarge(self.narrow4(quarter), 2))
        coarse = self.coarse(features).float()
        return self.fine(half).float() + enlarge(coarse, 4), coarse, features, tokens
