"""Builds small instances of well-known architectures, with seeded weights and sample inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lathe_bench import inputs, networks
from lathe_bench.inputs import Arrays

VOCABULARY = 1000

# Gives a network's inputs for a batch size and a number of tokens.
Sample = Callable[[int, int], Arrays]


@dataclass(frozen=True)
class Architecture:
    """`exporter` is "dynamo", PyTorch's default, unless only "ts" (TorchScript) can export it."""

    network: Callable[[], nn.Module]
    sample: Sample
    exporter: str = "dynamo"
    open_sizes: bool = True

    def build(self) -> nn.Module:
        torch.manual_seed(0)
        example = self.sample(8, 19)
        network = Positional(self.network(), list(example)).eval()
        _enliven(network)
        _calibrate(network, example)
        return network.eval()


class Positional(nn.Module):
    """Takes and returns plain tensors, as an exporter wants."""

    def __init__(self, body: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.body = body
        self.names = names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        if not hasattr(self.body, "config"):
            return _tensors(self.body(*tensors))
        result = self.body(**dict(zip(self.names, tensors, strict=True)))
        if isinstance(result, Tensor):
            return (result,)
        return (result[0], result.pred_boxes) if "pred_boxes" in result else (result[0],)


def _tensors(result: Any) -> tuple[Tensor, ...]:
    if isinstance(result, Tensor):
        return (result,)
    parts = result.values() if isinstance(result, Mapping) else result
    return tuple(tensor for part in parts for tensor in _tensors(part))


@torch.no_grad()
def _enliven(network: nn.Module) -> None:
    """With initial weights, many outputs hardly depend on the input, so any answer would agree.

    Exporters also drop biases of zeros and scales of ones, which trained models do not have.
    """
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d):
            layer.weight.normal_(0, layer.weight[0].numel() ** -0.5)
    for parameter in network.parameters():
        if parameter.ndim == 1 or not parameter.any():
            parameter.add_(0.1 * torch.randn_like(parameter))


@torch.no_grad()
def _calibrate(network: nn.Module, example: Arrays) -> None:
    """Gives each BatchNorm the statistics of its input."""
    if networks.start_calibration(network):
        network(*map(torch.from_numpy, example.values()))


def hugging_face(
    family: str, head: str = "AutoModel", attention: str | None = None, **sizes: Any
) -> Callable[[], nn.Module]:
    def network() -> nn.Module:
        import transformers

        config = transformers.AutoConfig.for_model(family, **sizes)
        config.use_cache = False
        kind = getattr(transformers, head)
        model: nn.Module = (
            kind.from_config(config, attn_implementation=attention)
            if head.startswith("Auto")
            else kind(config)
        )
        return model

    return network


def timm(name: str, **sizes: Any) -> Callable[[], nn.Module]:
    def network() -> nn.Module:
        from timm import create_model

        model: nn.Module = create_model(name, num_classes=40, **sizes)
        return model

    return network


def torchvision(name: str, **options: Any) -> Callable[[], nn.Module]:
    def network() -> nn.Module:
        from torchvision import models

        model: nn.Module = models.get_model(name, weights=None, **options)
        return model

    return network


def tokens(batch: int, length: int) -> Arrays:
    """The first sequence is full, and each later one has more padding."""
    ids = np.random.default_rng(1).integers(3, VOCABULARY, size=(batch, length))
    lengths = length - np.arange(batch) * length // (batch + 1)
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask}


def ids(name: str, length: int, limit: int = VOCABULARY) -> Sample:
    return lambda batch, _: {name: np.random.default_rng(2).integers(3, limit, (batch, length))}


def images(side: int, name: str = "input") -> Sample:
    return lambda batch, _: {name: inputs.images(batch, seed=1, side=side)}


def noise(name: str, *dims: int) -> Sample:
    def sample(batch: int, _: int) -> Arrays:
        return {name: np.random.default_rng(3).standard_normal((batch, *dims), np.float32)}

    return sample


def times(batch: int, _: int) -> Arrays:
    return {"time": np.random.default_rng(4).integers(1000, size=batch)}


def joined(*parts: Sample) -> Sample:
    return lambda *sizes: {name: each for part in parts for name, each in part(*sizes).items()}
