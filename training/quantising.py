"""Linear layers with 4-bit weights, which is what lets the large backbone be bundled."""

from collections.abc import Callable

import torch
from torch import nn

LEVELS = 16
ZERO = 8
CLIPPINGS = torch.linspace(0.3, 1, 15)
DAMPING = 0.01
BLOCK = 128


def best_steps(weight: torch.Tensor, importance: torch.Tensor) -> torch.Tensor:
    """For each row, the step of the grid that loses least by rounding and clipping."""
    steps = weight.abs().amax(1) * CLIPPINGS[:, None] / (ZERO - 0.5)
    errors = [(rounded(weight, s[:, None]) - weight) ** 2 @ importance for s in steps]
    return steps.gather(0, torch.stack(errors).argmin(0)[None])[0]


def rounded(values: torch.Tensor, step: torch.Tensor) -> torch.Tensor:
    return (values / step).round().clamp(-ZERO, LEVELS - 1 - ZERO) * step


def round_with_feedback(weight: torch.Tensor, moments: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The levels and each row's step, by GPTQ (Frantar et al.).

    Inputs are rounded one at a time, strongest first. The weights not yet rounded make up for each
    error as far as the inputs' second `moments` allow.
    """
    order = moments.diagonal().argsort(descending=True)
    steps = 1.08 * best_steps(weight, moments.diagonal() ** 0.5)  # feedback widens the weights
    moments = moments[order][:, order]
    moments = moments + DAMPING * moments.diagonal().mean() * torch.eye(len(order))
    # Factored in reverse order, the inverse's upper factor takes only one triangular inversion.
    upper = torch.linalg.cholesky(moments.flip(0, 1).double()).flip(0, 1).float()
    factor = torch.linalg.solve_triangular(upper, torch.eye(len(order)), upper=True)
    columns = weight.T[order].contiguous()
    for start in range(0, len(order), BLOCK):
        end = start + BLOCK
        errors = torch.zeros_like(columns[start:end])
        for done, index in enumerate(range(start, start + len(errors))):
            wanted = columns[index] - factor[start:index, index] @ errors[:done]
            columns[index] = rounded(wanted, steps)
            errors[done] = (wanted - columns[index]) / factor[index, index]
        columns[end:] -= factor[start:end, end:].T @ errors
    return (columns[order.argsort()] / steps).round() + ZERO, steps


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(_, rows, packed, steps):
        return rows @ ((torch.cat([packed // LEVELS, packed % LEVELS]).float() - ZERO) * steps)

    @staticmethod
    def symbolic(graph, rows, packed, steps):
        """The runtime unpacks the weights once, as it loads, and then multiplies integers."""

        def constant(value: int, dtype: torch.dtype):
            return graph.op("Constant", value_t=torch.tensor(value, dtype=dtype))

        high = graph.op("BitShift", packed, constant(4, torch.uint8), direction_s="RIGHT")
        low = graph.op("BitwiseAnd", packed, constant(LEVELS - 1, torch.uint8))
        weights = graph.op("Cast", graph.op("Concat", high, low, axis_i=0), to_i=3)
        levels, scale, zero = graph.op("DynamicQuantizeLinear", rows, outputs=3)
        sums = graph.op("MatMulInteger", levels, weights, zero, constant(ZERO, torch.int8))
        result = graph.op("Mul", graph.op("Cast", sums, to_i=1), graph.op("Mul", scale, steps))
        return result.setType(rows.type().with_sizes([None, None]))


class PackedLinear(nn.Module):
    """Two weights to a byte. Inputs are rounded to 8 bits as the network runs."""

    def __init__(self, layer: nn.Linear, covariance: torch.Tensor, mean: torch.Tensor) -> None:
        super().__init__()
        weight = layer.weight.detach()
        levels, steps = round_with_feedback(weight, covariance)
        high, low = levels.to(torch.uint8).chunk(2)
        self.register_buffer("packed", high * LEVELS + low)
        self.register_buffer("steps", steps)
        lost = mean @ (weight.T - (levels - ZERO) * steps)
        self.register_buffer("bias", layer.bias.detach() + lost)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return _Product.apply(rows, self.packed, self.steps) + self.bias


@torch.no_grad()
def pack(layer_lists: list[nn.ModuleList], run_examples: Callable[[], object]) -> None:
    """Replace each layer, going by the inputs that it gets from `run_examples`."""
    sums: dict[nn.Module, tuple] = {}

    @torch.autocast("cpu", enabled=False)
    def note(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        rows = inputs[0][::2].float()
        # Taken about a rough mean, since some inputs are far larger than their spread.
        centre, products, total, count = sums.get(layer) or (rows.mean(0), 0, 0, 0)
        rows = rows - centre
        sums[layer] = centre, products + rows.T @ rows, total + rows.sum(0), count + len(rows)

    for layers in layer_lists:
        for layer in layers:
            layer.register_forward_pre_hook(note)
    run_examples()
    for layers in layer_lists:
        for index, layer in enumerate(layers):
            centre, products, total, count = sums.pop(layer)
            covariance = products / count - torch.outer(total, total) / count**2
            layers[index] = PackedLinear(layer, covariance, centre + total / count)
