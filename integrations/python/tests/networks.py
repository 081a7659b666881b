"""A small module with awkward calls and results, which most tests share."""

import dataclasses
from typing import NamedTuple

import torch

import lathe


class Parts(NamedTuple):
    features: torch.Tensor
    nothing: None
    label: str


@dataclasses.dataclass
class Result:
    logits: torch.Tensor
    parts: Parts
    more: dict

    def __post_init__(self):
        self.logits = self.logits + 1


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 8, 3, padding=1)
        self.head = torch.nn.Linear(8, 5)

    def forward(self, image, extra=None, *, scale=1.0, mask=None):
        features = self.conv(image).relu().mean((2, 3)) * scale + extra["shift"][0]
        # The export keeps only one side of this.
        logits = self.head(features if image.shape[0] < 7 else -features)
        again = {"again": [features], "ids": extra["ids"] + 1}
        return Result(logits, Parts(features, None, "parts"), again)


def network(device="cpu"):
    torch.manual_seed(0)
    return Network().eval().to(device)


def call(batch, size=8, *, seed=0, device="cpu", **case):
    generator = torch.Generator().manual_seed(seed)
    image = torch.randn(batch, 3, size, size, generator=generator).to(device)
    shift = torch.randn(8, generator=generator).to(device)
    ids = torch.randint(100, (batch, 4), generator=generator).to(device)
    return lathe.Case(image, {"extra": {"shift": [shift], "ids": ids}, "scale": 2.0}, **case)


def assert_same(actual, expected, tolerance=1e-5):
    assert type(actual) is Result
    assert type(actual.parts) is Parts
    assert actual.parts[1:] == (None, "parts")
    assert type(actual.more["again"]) is list
    for pick in lambda r: r.logits, lambda r: r.parts.features, lambda r: r.more:
        torch.testing.assert_close(pick(actual), pick(expected), rtol=tolerance, atol=tolerance)


def assert_agrees(fast, module, case, tolerance=1e-5):
    with torch.no_grad():
        expected = module(*case.positional, **case.kwargs)
    assert_same(fast(*case.positional, **case.kwargs), expected, tolerance)


def awkward_views(image):
    """Returns tensors of the same shape that the engine cannot read where they lie."""
    shifted = torch.cat([image.new_zeros(1), image.flatten()])[1:].view(image.shape)
    assert shifted.is_contiguous()
    assert shifted.data_ptr() % 16
    return {
        "channels last": image.contiguous(memory_format=torch.channels_last),
        "transposed": image.transpose(2, 3),
        "expanded": image[:1].expand(image.shape),
        "misaligned": shifted,
        "lazily negated": torch._neg_view(image),
    }
