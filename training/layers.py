"""Layers and conversions that both networks use."""

import numpy as np
import torch
from torch import nn

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_GPU else "cpu")
# Without the processor's own instructions for it, 16-bit arithmetic is many times slower.
HAS_BFLOAT = ON_GPU or torch.ops.mkldnn._is_mkldnn_bf16_supported()
QUICK_FLOAT = torch.bfloat16 if HAS_BFLOAT else torch.float32


def quickly(enabled: bool = True) -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=enabled and HAS_BFLOAT)


def placed(network: nn.Module) -> nn.Module:
    return network.to(DEVICE, memory_format=torch.channels_last)


def as_batch(arrays: list[np.ndarray]) -> torch.Tensor:
    """Stack H x W (x C) arrays as N x C x H x W on the device, channels last in memory."""
    stacked = np.stack([np.atleast_3d(array) for array in arrays], dtype=np.float32)
    return torch.from_numpy(stacked).to(DEVICE).permute(0, 3, 1, 2)


def conv(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def enlarge(features: torch.Tensor, factor: int) -> torch.Tensor:
    return nn.functional.interpolate(features, scale_factor=factor, mode="bilinear")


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
    parts = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in (query, key, value))
    return nn.functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2)


class _FusedAttention(torch.autograd.Function):
    """Exported as the runtime's own attention, which never holds all scores at once."""

    @staticmethod
    def forward(_, query, key, value, heads):
        return _attend(query, key, value, heads)

    @staticmethod
    def symbolic(graph, query, key, value, heads):
        mixed = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return mixed.setType(query.type())
