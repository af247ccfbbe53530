"""The first blocks of DINOv2-base, frozen, with low-rank updates that training fits."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from training.layers import attend

WEIGHTS = "timm/vit_base_patch14_dinov2.lvd142m"
PATCH = 14
WIDTH = 768
HEADS = 12
BLOCKS = 9
FROZEN_BLOCKS = 2
RANK = 32
TAPS = (2, 5, 8)
POSITION_GRID = 18


class AdaptedLinear(nn.Module):
    """A frozen layer plus a product of two thin matrices (LoRA, Hu et al.).

    The frozen weights need no gradient, which saves a quarter of the time of each step.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight.bfloat16(), persistent=False)
        self.register_buffer("first_bias", bias.clone(), persistent=False)
        self.bias = nn.Parameter(bias)
        self.down = nn.Parameter(torch.randn(RANK, weight.shape[1]) / (3 * weight.shape[1]) ** 0.5)
        self.up = nn.Parameter(torch.zeros(len(weight), RANK))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        result = functional.linear(rows, self.weight, self.bias)
        return (
            torch.addmm(result, rows @ self.down.T, self.up.T) if self.up.requires_grad else result
        )

    @torch.no_grad()
    def pull_back(self, kept: float) -> None:
        """Keep only this share of what training has changed."""
        self.up *= kept
        self.bias.lerp_(self.first_bias, 1 - kept)

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        layer = nn.Linear(*self.weight.shape[::-1])
        layer.weight.copy_(self.weight + self.up @ self.down)
        layer.bias.copy_(self.bias)
        return layer


class Block(nn.Module):
    def __init__(self, weights: dict[str, torch.Tensor], prefix: str) -> None:
        super().__init__()

        def pair(name: str) -> list[torch.Tensor]:
            return [weights[f"{prefix}.{name}.{part}"] for part in ("weight", "bias")]

        names = "attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2"
        self.layers = nn.ModuleList(AdaptedLinear(*pair(name)) for name in names)
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        for number, norm in enumerate(self.norms, 1):
            norm.weight.data, norm.bias.data = pair(f"norm{number}")
            norm.requires_grad_(False)
        scales = torch.stack([weights[f"{prefix}.ls{number}.gamma"] for number in (1, 2)])
        self.register_buffer("scales", scales)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        ask, mix, widen, narrow = self.layers
        rows, count = tokens.reshape(-1, WIDTH), tokens.shape[0]
        queries = ask(self.norms[0](rows)).reshape(count, -1, 3 * WIDTH)
        rows = rows + self.scales[0] * mix(attend(queries, HEADS).reshape(-1, WIDTH))
        rows = rows + self.scales[1] * narrow(functional.gelu(widen(self.norms[1](rows))))
        return rows.reshape(count, -1, WIDTH)


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(WEIGHTS, "model.safetensors"))
        self.embed = nn.Conv2d(3, WIDTH, PATCH, PATCH).requires_grad_(False)
        self.embed.load_state_dict(
            {k: weights[f"patch_embed.proj.{k}"] for k in ("weight", "bias")}
        )
        self.blocks = nn.ModuleList(Block(weights, f"blocks.{index}") for index in range(BLOCKS))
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
