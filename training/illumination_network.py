"""The networks of the `illumination` remover: one finds the light, and one follows its edges."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from napari_shadow.core.removal import light_model
from napari_shadow.core.removal.light_model import ATTENUATION, channels
from training.layers import attend, conv, enlarge

CELL = 16  # sides must be a multiple of this
HINTS = 7
HEADS = 4
MOST_CONSULTED = 449  # places; a prime, so that they do not line up in columns
DEEPEST = 6
Light = tuple[torch.Tensor, torch.Tensor]  # the matte's logits, and the light field


def log_colour(image: torch.Tensor) -> torch.Tensor:
    return torch.log(image.clamp(min=0) + 0.03)


def folded(layer: nn.Sequential, planes: torch.Tensor) -> torch.Tensor:
    """`layer` on each 2 x 2 block, taken as channels.

    Training is quickest if the layout changes here, and ONNX Runtime with a strided convolution.
    """
    if torch.onnx.is_in_onnx_export():
        weight = layer[0].weight.reshape(layer[0].out_channels, -1, 2, 2)
        return layer[2](layer[1](functional.conv2d(planes, weight, stride=2)))
    blocks = functional.pixel_unshuffle(planes, 2)
    return layer(blocks.contiguous(memory_format=torch.channels_last))


def restore_light(
    image: torch.Tensor, logits: torch.Tensor, field: torch.Tensor, trim: torch.Tensor | float = 0.0
) -> torch.Tensor:
    matte = torch.sigmoid(logits)
    gains = light_model.log_gain(torch, matte, channels(field, ATTENUATION))
    gains = gains + trim * light_model.on_edge(torch, matte)
    return light_model.relit(torch, image, matte, field, gains)


def as_light(raw: torch.Tensor) -> Light:
    logit, attenuation, pedestal, mixing = raw.split([1, 3, 3, 1], 1)
    shared = 0.5 * attenuation[:, 1:2]  # most of the attenuation is the same in all channels
    attenuation = DEEPEST * torch.sigmoid(0.4 * (0.3 * attenuation + shared) - 1)
    pedestal = 0.6 * torch.tanh(0.04 * (pedestal + pedestal[:, 1:2]))
    return logit, torch.cat([attenuation, pedestal, torch.sigmoid(mixing - 2)], 1)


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
        mixed = self.output(attend(tokens, HEADS, MOST_CONSULTED)).reshape(
            count, rows, columns, width
        )
        return features + mixed.permute(0, 3, 1, 2)


class Pass(nn.Module):
    """A U-Net at a quarter of the photo's size, told at each level how shade and light differ."""

    def __init__(self, widths: tuple[int, ...], attentions: int) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.hint = nn.ModuleList(nn.Conv2d(HINTS, width, 1) for width in widths)
        self.encode = nn.ModuleList(conv(width, width) for width in widths)
        self.down = nn.ModuleList(conv(fine, coarse, 2) for fine, coarse in steps)
        self.middle = nn.Sequential(*(Attention(widths[-1]) for _ in range(attentions)))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.decode = nn.ModuleList(conv(fine, fine) for fine, _ in steps[::-1])
        self.broad, self.head = (
            nn.Conv2d(width, 1 + light_model.CHANNELS, 1) for width in (widths[-1], widths[0])
        )
        for parameter in (*self.broad.parameters(), *self.head.parameters()):
            nn.init.zeros_(parameter)

    def forward(
        self, features: torch.Tensor, logs: torch.Tensor, matte: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        lit, shaded = (1 - matte) ** 3, matte**3  # the penumbra belongs to neither side
        sums = torch.cat([logs * lit, lit, logs * shaded, shaded], 1)
        sums, skips = sums.contiguous(memory_format=torch.channels_last), []
        for level, (hint, encode) in enumerate(zip(self.hint, self.encode, strict=True)):
            if level:
                skips.append(features)
                features, sums = self.down[level - 1](features), functional.avg_pool2d(sums, 2)
            features = features + hint(contrast_hint(sums))
            features = features + encode(features)
        features = self.middle(features)
        broad = enlarge(self.broad(features).float(), 4)
        for narrow, decode in zip(self.narrow, self.decode, strict=True):
            features = skips.pop() + enlarge(narrow(features), 2)
            features = features + decode(features)
        return (broad + self.head(features)).contiguous(), features


class LightNetwork(nn.Module):
    """sRGB in 0..1 and a rough mask -> the light at a quarter of the size.

    The second pass looks at what the first one made of the photo, where errors show as steps.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv(7 * 4, 32, size=1), conv(32, 48, 2))
        self.first = Pass((48, 96, 160), 3)
        self.review = conv(48 + 3 + 1, 32, size=1)
        self.second = Pass((32, 64, 128), 2)

    def passes(self, image: torch.Tensor, mask: torch.Tensor) -> list[Light]:
        logs = log_colour(image)
        mean = logs.mean((2, 3), True)
        planes = torch.cat([image * 4 - 2, 2 * (logs - mean), 2 * mask - 1], 1)
        features = self.stem[1](folded(self.stem[0], planes))
        small, mask = functional.avg_pool2d(image, 4), functional.avg_pool2d(mask, 4)
        raw, features = self.first(features, log_colour(small) - mean, mask)
        raw = raw + functional.pad(6 * mask - 3, (0, 0, 0, 0, 0, light_model.CHANNELS))
        first = as_light(raw)
        logs = 2 * (log_colour(restore_light(small, *first).detach()) - mean)
        matte = torch.sigmoid(first[0].detach())
        features = torch.cat([features, logs, 2 * matte - 1], 1)
        features = self.review(features.contiguous(memory_format=torch.channels_last))
        return [first, as_light(raw + self.second(features, logs, matte)[0])]

    def forward(self, image: torch.Tensor, mask: torch.Tensor) -> Light:
        return self.passes(image, mask)[-1]


class EdgeNetwork(nn.Module):
    """A photo and the light enlarged to it -> what to add to the matte's logit, and a trim.

    The trim is added to the log gains on the shadow's edge, where sharpening and JPEG leave colours
    that no matte explains. The network is local, so it runs on tiles, and at size after size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv(8 * 4, 16, size=1)
        self.down = conv(16, 32, 2)
        self.middle = nn.ModuleList(conv(32, 32) for _ in range(2))
        self.narrow = nn.Conv2d(32, 16, 1)
        self.fine = nn.ModuleList(conv(16, 16) for _ in range(2))
        self.head = nn.Conv2d(16, 4 * 4, 3, padding=1)
        self.head.weight.data *= 0.05

    def forward(
        self, image: torch.Tensor, logits: torch.Tensor, field: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        logs = log_colour(restore_light(image, logits.detach(), field.detach()))
        around = enlarge(
            functional.avg_pool2d(functional.avg_pool2d(logs, 4), 3, 1, 1, False, False), 4
        )
        matte, attenuation = torch.sigmoid(logits.detach()), channels(field.detach(), ATTENUATION)
        planes = [4 * (logs - around), 2 * matte - 1, attenuation[:, 1:2] - 2]
        planes += [2 * (attenuation[:, :1] - attenuation[:, 2:]), around[:, 1:2] + 1]
        planes += [2 * (log_colour(image[:, 1:2]) - around[:, 1:2]) + 1]
        half = folded(self.stem, torch.cat(planes, 1))
        half = half + self.fine[0](half)
        quarter = self.down(half)
        for layer in self.middle:
            quarter = quarter + layer(quarter)
        half = half + enlarge(self.narrow(quarter), 2)
        raw = functional.pixel_shuffle(self.head(half + self.fine[1](half)).contiguous(), 2).float()
        return 2 * raw[:, :1], 0.1 * raw[:, 1:]


class IlluminationNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.light, self.edges = LightNetwork(), EdgeNetwork()
