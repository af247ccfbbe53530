"""The first blocks of DINOv2-base, of which all but the earliest are fine-tuned."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from training.layers import ThriftyLinear, attend

WEIGHTS = "timm/vit_base_patch14_dinov2.lvd142m"
PATCH = 14
WIDTH = 768
HEADS = 12
BLOCKS = 9
FROZEN_BLOCKS = 3
TAPS = (2, 5, 8)
POSITION_GRID = 18
MOST_SKIPPING = 0.12  # the chance that training leaves a branch of the last block out


class Block(nn.Module):
    def __init__(self, weights: dict[str, torch.Tensor], index: int) -> None:
        super().__init__()

        def load(layer: nn.Module, name: str) -> nn.Module:
            layer.load_state_dict(
                {part: weights[f"blocks.{index}.{name}.{part}"] for part in ("weight", "bias")}
            )
            return layer

        self.layers = nn.ModuleList(
            load(ThriftyLinear(*weights[f"blocks.{index}.{name}.weight"].shape[::-1]), name)
            for name in ("attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2")
        )
        self.norms = nn.ModuleList(load(nn.LayerNorm(WIDTH, 1e-6), f"norm{n}") for n in (1, 2))
        scales = torch.stack([weights[f"blocks.{index}.ls{n}.gamma"] for n in (1, 2)])
        self.register_buffer("scales", scales)
        self.skipping = MOST_SKIPPING * index / (BLOCKS - 1) * (index >= FROZEN_BLOCKS)

    def attention(self, tokens: torch.Tensor) -> torch.Tensor:
        ask, mix = self.layers[:2]
        queries = ask(self.norms[0](tokens.reshape(-1, WIDTH)))
        mixed = attend(queries.reshape(tokens.shape[0], -1, 3 * WIDTH), HEADS)
        return self.scales[0] * mix(mixed.reshape(-1, WIDTH))

    def perceptron(self, tokens: torch.Tensor) -> torch.Tensor:
        widen, narrow = self.layers[2:]
        rows = self.norms[1](tokens.reshape(-1, WIDTH))
        return self.scales[1] * narrow(functional.gelu(widen(rows)))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        for branch in (self.attention, self.perceptron):
            if not self.training or not self.skipping:
                tokens = tokens + branch(tokens).reshape(tokens.shape[0], -1, WIDTH)
            elif len(kept := (torch.rand(len(tokens)) > self.skipping).nonzero()[:, 0]):
                change = branch(tokens[kept]).reshape(len(kept), -1, WIDTH)
                tokens = tokens.index_add(0, kept, change, alpha=1 / (1 - self.skipping))
        return tokens


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(WEIGHTS, "model.safetensors"))
        self.embed = nn.Conv2d(3, WIDTH, PATCH, PATCH).requires_grad_(False)
        self.embed.load_state_dict(
            {k: weights[f"patch_embed.proj.{k}"] for k in ("weight", "bias")}
        )
        self.blocks = nn.ModuleList(Block(weights, index) for index in range(BLOCKS))
        self.blocks[:FROZEN_BLOCKS].requires_grad_(False)
        positions = weights["pos_embed"]
        grid = positions[:, 1:].reshape(1, 37, 37, WIDTH).permute(0, 3, 1, 2)
        grid = functional.interpolate(grid, POSITION_GRID, mode="bicubic", antialias=True)
        self.register_buffer("positions", grid)
        self.register_buffer("summary_token", weights["cls_token"] + positions[:, :1])
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.register_buffer("spread", torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))

    def forward(self, image: torch.Tensor, rows: int, columns: int) -> list[torch.Tensor]:
        """The tokens after each of TAPS. The first token sums up the picture."""
        small = functional.interpolate(image, (rows * PATCH, columns * PATCH), mode="bilinear")
        tokens = self.embed((small - self.mean) / self.spread)
        tokens = tokens + functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = tokens.flatten(2).transpose(1, 2)
        tokens = torch.cat([self.summary_token.expand(tokens.shape[0], -1, -1), tokens], 1)
        taps = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in TAPS:
                taps.append(tokens)
        return taps
