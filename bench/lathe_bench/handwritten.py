"""Architectures that none of transformers, timm and torchvision has, after their papers."""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(self._block(a, b) for a, b in ((3, 16), (16, 32)))
        self.bottom = self._block(32, 64)
        self.grow = nn.ModuleList(nn.ConvTranspose2d(n, n // 2, 2, stride=2) for n in (64, 32))
        self.up = nn.ModuleList(self._block(n, n // 2) for n in (64, 32))
        self.head = nn.Conv2d(16, 2, 1)

    @staticmethod
    def _block(before: int, after: int) -> nn.Module:
        layers: list[nn.Module] = []
        for width in (before, after):
            layers += [nn.Conv2d(width, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU()]
        return nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for block in self.down:
            skips.append(block(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.bottom(x)
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([skips.pop(), grow(x)], dim=1))
        scores: Tensor = self.head(x)
        return scores


class Residual(nn.Module):
    """Twice GroupNorm, SiLU and a 3x3 convolution, with a time's embedding between if given one."""

    def __init__(self, before: int, after: int, time: int = 0) -> None:
        super().__init__()
        self.first, self.second = _stage(before, after), _stage(after, after)
        self.time = nn.Sequential(nn.SiLU(), nn.Linear(time, after)) if time else None
        self.skip = nn.Identity() if before == after else nn.Conv2d(before, after, 1)

    def forward(self, x: Tensor, time: Tensor | None = None) -> Tensor:
        inner = self.first(x)
        if self.time is not None:
            inner = inner + self.time(time)[:, :, None, None]
        result: Tensor = self.skip(x) + self.second(inner)
        return result


def _stage(before: int, after: int) -> nn.Module:
    return nn.Sequential(
        nn.GroupNorm(32, before), nn.SiLU(), nn.Conv2d(before, after, 3, padding=1)
    )


class ImageDecoder(nn.Sequential):
    """The decoder of latent diffusion, which doubles the image after each width but the last."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        layers: list[nn.Module] = [nn.Conv2d(4, widths[0], 3, padding=1)]
        for level, (before, after) in enumerate(pairwise((widths[0], *widths)), 1):
            layers += [Residual(before, after), Residual(after, after)]
            if level < len(widths):
                layers += [nn.Upsample(scale_factor=2), nn.Conv2d(after, after, 3, padding=1)]
        super().__init__(*layers, _stage(widths[-1], 3))


class TimeEmbedding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.frequencies = width // 2
        self.layers = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))

    def forward(self, time: Tensor) -> Tensor:
        rates = torch.exp(-math.log(10000) * torch.arange(self.frequencies) / self.frequencies)
        angles = time[:, None].float() * rates
        embedded: Tensor = self.layers(torch.cat([angles.cos(), angles.sin()], dim=1))
        return embedded


class SpatialTransformer(nn.Module):
    """Attention over an image's pixels and then over a text, followed by a gated MLP."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(nn.GroupNorm(32, width), nn.Conv2d(width, width, 1))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.own = nn.MultiheadAttention(width, 2, batch_first=True)
        self.cross = nn.MultiheadAttention(width, 2, batch_first=True)
        self.widen, self.narrow = nn.Linear(width, 8 * width), nn.Linear(4 * width, width)
        self.leave = nn.Conv2d(width, width, 1)

    def forward(self, image: Tensor, text: Tensor) -> Tensor:
        x = self.enter(image).flatten(2).transpose(1, 2)
        normed = self.norms[0](x)
        x = x + self.own(normed, normed, normed, need_weights=False)[0]
        x = x + self.cross(self.norms[1](x), text, text, need_weights=False)[0]
        value, gate = self.widen(self.norms[2](x)).chunk(2, dim=-1)
        x = x + self.narrow(value * functional.gelu(gate))
        result: Tensor = image + self.leave(x.transpose(1, 2).reshape(image.shape))
        return result


class DiffusionUNet(nn.Module):
    """One level of the denoiser of latent diffusion, conditioned on a time and a text."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.time = TimeEmbedding(width)
        self.enter = nn.Conv2d(4, width, 3, padding=1)
        self.down, self.middle = (Residual(width, width, width) for _ in range(2))
        self.shrink = nn.Conv2d(width, width, 3, stride=2, padding=1)
        self.attend = SpatialTransformer(width)
        self.up = Residual(2 * width, width, width)
        self.leave = _stage(width, 4)

    def forward(self, latent: Tensor, time: Tensor, text: Tensor) -> Tensor:
        time = self.time(time)
        skip = self.down(self.enter(latent), time)
        x = self.attend(self.middle(self.shrink(skip), time), text)
        x = torch.cat([functional.interpolate(x, scale_factor=2), skip], dim=1)
        noise: Tensor = self.leave(self.up(x, time))
        return noise


class DiffusionTransformer(nn.Module):
    """DiT: a transformer over patches, whose norms are scaled and shifted by the time."""

    def __init__(self, width: int = 64, layers: int = 2) -> None:
        super().__init__()
        from timm.layers.attention import Attention
        from timm.layers.mlp import Mlp

        self.time = TimeEmbedding(width)
        self.patches = nn.Conv2d(4, width, 2, stride=2)
        self.positions = nn.Parameter(torch.randn(64, width))
        self.blocks: Any = nn.ModuleList(
            nn.ModuleList([nn.Linear(width, 6 * width), Attention(width, 2), Mlp(width, 4 * width)])
            for _ in range(layers)
        )
        self.leave = nn.Linear(width, 16)

    def forward(self, latent: Tensor, time: Tensor) -> Tensor:
        time = functional.silu(self.time(time))[:, None]
        x = self.patches(latent).flatten(2).transpose(1, 2) + self.positions
        for modulate, *layers in self.blocks:
            for layer, own in zip(layers, modulate(time).chunk(2, dim=-1), strict=True):
                shift, scale, gate = own.chunk(3, dim=-1)
                x = x + gate * layer(functional.layer_norm(x, x.shape[-1:]) * (1 + scale) + shift)
        return functional.pixel_shuffle(self.leave(x).transpose(1, 2).unflatten(2, (8, 8)), 2)
