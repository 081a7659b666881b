"""The layer floor: what an H100 would take if each convolution and linear layer ran at its peak."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

FLOPS = 800e12
BYTES_PER_SECOND = 3e12
ELEMENT_BYTES = 2


@torch.no_grad()
def layer_floor_ms(network: nn.Module, sample: Sequence[Tensor], batch: int) -> float:
    """Sums the longer of each layer's arithmetic and traffic. `sample` is a batch of one."""
    seconds = []

    def add(weight: Tensor, read: int, written: int) -> None:
        flops = 2 * batch * written * weight[0].numel()
        traffic = ELEMENT_BYTES * (batch * (read + written) + weight.numel())
        seconds.append(max(flops / FLOPS, traffic / BYTES_PER_SECOND))

    def count(layer: Any, arguments: tuple[Tensor, ...], output: Any) -> None:
        read = arguments[0].numel()
        if isinstance(layer, nn.MultiheadAttention):  # It calls no module for its projections.
            for weight in (*layer.in_proj_weight.chunk(3), layer.out_proj.weight):
                add(weight, read, read)
        else:
            add(layer.weight, read, output.numel())

    kinds = (nn.Conv2d, nn.Linear, nn.MultiheadAttention)
    layers = [layer for layer in network.modules() if isinstance(layer, kinds)]
    hooks = [layer.register_forward_hook(count) for layer in layers]
    try:
        network(*sample)
    finally:
        for hook in hooks:
            hook.remove()
    return 1e3 * sum(seconds)
