"""The first blocks of a DINOv2, of which all but the earliest are fine-tuned."""

from dataclasses import dataclass

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from training.layers import attend

PATCH = 14
HEAD_WIDTH = 64
POSITION_GRID = 18
MOST_SKIPPING = 0.12  # the chance that training leaves a branch of the last block out


@dataclass(frozen=True)
class Cut:
    """How much is kept of which model. Its first third is not trained."""

    model: str
    width: int
    blocks: int

    @property
    def third(self) -> int:
        return self.blocks // 3

    def weights(self) -> dict[str, torch.Tensor]:
        return load_file(hf_hub_download(self.model, "model.safetensors"))


BASE = Cut("timm/vit_base_patch14_dinov2.lvd142m", 768, 9)
LARGE = Cut("timm/vit_large_patch14_dinov2.lvd142m", 1024, 18)


class Block(nn.Module):
    def __init__(self, cut: Cut, weights: dict[str, torch.Tensor], index: int) -> None:
        super().__init__()

        def load(layer: nn.Module, name: str) -> nn.Module:
            parts = {part: weights[f"blocks.{index}.{name}.{part}"] for part in ("weight", "bias")}
            layer.load_state_dict(parts, assign=True)
            return layer

        self.width = cut.width
        self.layers = nn.ModuleList(
            load(nn.Linear(*weights[f"blocks.{index}.{name}.weight"].T.shape, device="meta"), name)
            for name in ("attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2")
        )
        self.norms = nn.ModuleList(load(nn.LayerNorm(cut.width, 1e-6), f"norm{n}") for n in (1, 2))
        scales = torch.stack([weights[f"blocks.{index}.ls{n}.gamma"] for n in (1, 2)])
        self.register_buffer("scales", scales)
        self.skipping = MOST_SKIPPING * index / (cut.blocks - 1) * (index >= cut.third)

    def attention(self, tokens: torch.Tensor) -> torch.Tensor:
        ask, mix = self.layers[:2]
        queries = ask(self.norms[0](tokens.reshape(-1, self.width)))
        queries = queries.reshape(tokens.shape[0], -1, 3 * self.width)
        mixed = attend(queries, self.width // HEAD_WIDTH)
        return self.scales[0] * mix(mixed.reshape(-1, self.width))

    def perceptron(self, tokens: torch.Tensor) -> torch.Tensor:
        widen, narrow = self.layers[2:]
        rows = self.norms[1](tokens.reshape(-1, self.width))
        return self.scales[1] * narrow(functional.gelu(widen(rows)))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        for branch in (self.attention, self.perceptron):
            change = branch(tokens).reshape(tokens.shape[0], -1, self.width)
            if self.training and self.skipping:
                change = change * functional.dropout(
                    tokens.new_ones(len(tokens), 1, 1), self.skipping
                )
            tokens = tokens + change
        return tokens


class Backbone(nn.Module):
    def __init__(self, cut: Cut) -> None:
        super().__init__()
        self.cut, weights = cut, cut.weights()
        self.embed = nn.Conv2d(3, cut.width, PATCH, PATCH).requires_grad_(False)
        self.embed.load_state_dict(
            {k: weights[f"patch_embed.proj.{k}"] for k in ("weight", "bias")}
        )
        self.blocks = nn.ModuleList(Block(cut, weights, index) for index in range(cut.blocks))
        self.blocks[: cut.third].requires_grad_(False)
        positions = weights["pos_embed"]
        grid = positions[:, 1:].reshape(1, 37, 37, cut.width).permute(0, 3, 1, 2)
        grid = functional.interpolate(grid, POSITION_GRID, mode="bicubic", antialias=True)
        self.register_buffer("positions", grid)
        self.register_buffer("summary_token", weights["cls_token"] + positions[:, :1])
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.register_buffer("spread", torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))

    def forward(self, image: torch.Tensor, rows: int, columns: int) -> list[torch.Tensor]:
        """The tokens after each third of the blocks. The first token sums up the picture."""
        small = functional.interpolate(image, (rows * PATCH, columns * PATCH), mode="bilinear")
        tokens = self.embed((small - self.mean) / self.spread)
        tokens = tokens + functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = tokens.flatten(2).transpose(1, 2)
        tokens = torch.cat([self.summary_token.expand(tokens.shape[0], -1, -1), tokens], 1)
        taps = []
        for count, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if count % self.cut.third == 0:
                taps.append(tokens)
        return taps
