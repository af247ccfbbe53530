"""Layers and conversions that both networks use."""

import numpy as np
import torch
from torch import nn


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


def attend(tokens: torch.Tensor, heads: int) -> torch.Tensor:
    """Self-attention. Each of the N x T tokens holds its query, its key and its value in turn."""
    if torch.onnx.is_in_onnx_export():
        return _FusedAttention.apply(*tokens.chunk(3, 2), heads)
    return _attend(tokens, heads)


def _attend(tokens: torch.Tensor, heads: int) -> torch.Tensor:
    """Written out, it trains faster on a CPU than PyTorch's fused form does."""
    query, key, value = tokens.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4).contiguous()
    scores = (query * query.shape[3] ** -0.5) @ key.transpose(2, 3)
    return (scores.softmax(3) @ value).transpose(1, 2).flatten(2)


class _FusedAttention(torch.autograd.Function):
    """Exported as the runtime's own attention, which never holds all scores at once."""

    @staticmethod
    def forward(_, query, key, value, heads):
        return _attend(torch.cat([query, key, value], 2), heads)

    @staticmethod
    def symbolic(graph, query, key, value, heads):
        mixed = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return mixed.setType(query.type())
