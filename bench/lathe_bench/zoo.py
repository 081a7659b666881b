"""Small instances of well-known architectures, with seeded weights and sample inputs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lathe_bench import inputs, networks
from lathe_bench.inputs import Arrays

_VOCABULARY = 1000
_SIZES = {"num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 256}
_TEXT = {**_SIZES, "vocab_size": _VOCABULARY, "max_position_embeddings": 512}
_CONFIGURATIONS: dict[str, dict[str, Any]] = {
    "bert": {**_TEXT, "intermediate_size": 1024},
    "distilbert": {**_TEXT, "hidden_dim": 1024},
    "gpt2": {**_TEXT, "use_cache": False, "bos_token_id": 1, "eos_token_id": 2},
    "llama": {**_TEXT, "use_cache": False, "intermediate_size": 688, "num_key_value_heads": 2},
    "vit": {**_SIZES, "intermediate_size": 1024},
}


class Text(nn.Module):
    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        hidden: Tensor = self.body(input_ids=input_ids, attention_mask=attention_mask)[0]
        return hidden


class FirstOutput(nn.Module):
    """Returns one tensor of a network that returns a mapping."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, image: Tensor) -> Tensor:
        first: Tensor = next(iter(self.body(image).values()))
        return first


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


def build(name: str) -> nn.Module:
    """A transformer's name ends in its implementation of attention, as in `bert-sdpa`."""
    torch.manual_seed(0)
    family, _, attention = name.partition("-")
    network = (_transformer(family, attention) if attention else _convolutional(family)).eval()
    _vary_vectors(network)
    networks.calibrate(network)
    return network.eval()


def _transformer(family: str, attention: str) -> nn.Module:
    import transformers

    # With the usual range of 0.02, attention would be nearly uniform whatever its scale.
    sizes = {**_CONFIGURATIONS[family], "initializer_range": 0.07}
    config = transformers.AutoConfig.for_model(family, **sizes)
    body = transformers.AutoModel.from_config(config, attn_implementation=attention)
    return FirstOutput(body) if family == "vit" else Text(body)


def _convolutional(family: str) -> nn.Module:
    from torchvision import models

    if family == "unet":
        return UNet()
    if family == "lraspp":
        return FirstOutput(models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None))
    if family == "convnext":
        stages = ((96, 192, 1), (192, 384, 1), (384, 768, 2), (768, None, 1))
        blocks = [models.convnext.CNBlockConfig(*stage) for stage in stages]
        convnext: nn.Module = models.ConvNeXt(blocks, layer_scale=0.5)
        return convnext
    network: nn.Module = models.get_model(f"{family}_large", weights=None)
    return network


@torch.no_grad()
def _vary_vectors(network: nn.Module) -> None:
    """Exporters drop biases of zeros and scales of ones, which trained models do not have."""
    for parameter in network.parameters():
        if parameter.ndim == 1:
            parameter.add_(0.1 * torch.randn_like(parameter))


def sample(name: str, batch: int, tokens: int) -> Arrays:
    """The first sequence is full, and each later one has more padding."""
    if "vocab_size" not in _CONFIGURATIONS.get(name.partition("-")[0], {}):
        return {"input": inputs.images(batch, seed=1)}
    ids = np.random.default_rng(1).integers(_VOCABULARY, size=(batch, tokens))
    lengths = tokens - np.arange(batch) * tokens // (batch + 1)
    mask = (np.arange(tokens) < lengths[:, None]).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask}
