"""Layers and conversions that both networks use."""

import numpy as np
import torch
from torch import nn

# Without the processor's own instructions for it, 16-bit arithmetic is many times slower.
QUICK_FLOAT = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32
LEARNING_SHARE = 0.35  # of the tokens


def quickly() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=QUICK_FLOAT is torch.bfloat16)


def as_batch(arrays: list[np.ndarray]) -> torch.Tensor:
    """Stack H x W (x C) arrays as N x C x H x W, channels last in memory."""
    stacked = np.stack([np.atleast_3d(array) for array in arrays], dtype=np.float32)
    return torch.from_numpy(stacked).permute(0, 3, 1, 2)


def conv(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def enlarge(features: torch.Tensor, factor: int) -> torch.Tensor:
    return nn.functional.interpolate(features, scale_factor=factor, mode="bilinear")


class ThriftyLinear(nn.Linear):
    """Its weights learn from a sample of its rows, drawn by the size of their errors.

    Most tokens lie far from any doubt, so the gradient hardly changes. Errors are passed on whole,
    since the noise of sampling them would grow from layer to layer.
    """

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return super().forward(rows)
        return _SampledProduct.apply(rows, self.weight, self.bias)


class _SampledProduct(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu")
    def forward(context, rows, weight, bias):
        context.save_for_backward(rows, weight)
        return nn.functional.linear(rows, weight, bias)

    @staticmethod
    @torch.amp.custom_bwd(device_type="cpu")
    def backward(context, errors):
        rows, weight = context.saved_tensors
        chances = _chances(errors.norm(dim=1).float(), LEARNING_SHARE * len(rows))
        kept = (torch.rand(len(rows)) < chances).nonzero()[:, 0]
        sample = errors[kept] / chances[kept, None]
        return errors @ weight, sample.T @ rows[kept], errors.sum(0)


def _chances(sizes: torch.Tensor, total: float) -> torch.Tensor:
    """In proportion to `sizes`, at most 1, and adding up to `total` where they can."""
    is_sure = torch.zeros_like(sizes, dtype=torch.bool)
    for _ in range(8):
        scale = (total - is_sure.sum()) / (sizes[~is_sure].sum() + 1e-30)
        is_sure |= sizes * scale >= 1
    return torch.where(is_sure, 1, sizes * scale)


def attend(tokens: torch.Tensor, heads: int, most_keys: int | None = None) -> torch.Tensor:
    """Self-attention. Each of the N x T tokens holds its query, its key and its value in turn.

    The exported network asks at most `most_keys` tokens, evenly spread, so that its time does not
    grow with the square of a photo's area.
    """
    if not torch.onnx.is_in_onnx_export():
        return _attend(*tokens.chunk(3, 2), heads)
    query, key, value = tokens.chunk(3, 2)
    if most_keys:
        count = tokens.shape[1]  # a tensor while it is exported
        kept = torch.minimum(count, torch.tensor(most_keys))
        asked = torch.arange(kept) * count // kept
        key, value = key.index_select(1, asked), value.index_select(1, asked)
    return _FusedAttention.apply(query, key, value, heads)


def _attend(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, heads: int
) -> torch.Tensor:
    """Written out, it trains faster on a CPU than PyTorch's fused form does."""
    query, key, value = (
        part.unflatten(2, (heads, -1)).transpose(1, 2).contiguous() for part in (query, key, value)
    )
    scores = (query * query.shape[3] ** -0.5) @ key.transpose(2, 3)
    return (scores.softmax(3) @ value).transpose(1, 2).flatten(2)


class _FusedAttention(torch.autograd.Function):
    """Exported as the runtime's own attention, which never holds all scores at once."""

    @staticmethod
    def forward(_, query, key, value, heads):
        return _attend(query, key, value, heads)

    @staticmethod
    def symbolic(graph, query, key, value, heads):
        mixed = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return mixed.setType(query.type())
