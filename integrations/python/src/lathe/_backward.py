"""The operators of training that do not export, in terms of those that do."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

aten: Any = torch.ops.aten


def decompositions() -> dict[Any, Callable[..., Any]]:
    return dict(torch.export.default_decompositions().materialize()) | {
        aten.empty_like.default: torch.zeros_like,  # Dropout draws its mask into one.
        aten.native_batch_norm.default: _batch_norm,
        aten._native_batch_norm_legit.default: _batch_norm,
        aten.convolution_backward.default: _convolution,
        aten.max_pool2d_with_indices_backward.default: _max_pool,
        aten.avg_pool2d_backward.default: _average_pool,
        aten._adaptive_avg_pool2d_backward.default: _adaptive_average_pool,
    }


def _batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    training: bool,
    momentum: float,
    epsilon: float,
) -> Any:
    """In training mode too, the exporter would normalize by the running statistics."""
    if not training:
        running = running_mean, running_variance
        return aten._native_batch_norm_legit_no_training(
            x, weight, bias, *running, momentum, epsilon
        )
    axes = [0, *range(2, x.dim())]
    mean = x.mean(axes, keepdim=True)
    centred = x - mean
    scale = (centred.square().mean(axes, keepdim=True) + epsilon).rsqrt()
    y = centred * (scale if weight is None else scale * weight.view_as(scale))
    return y if bias is None else y + bias.view_as(scale), mean.flatten(), scale.flatten()


def _each_axis(values: Sequence[int], count: int) -> list[int]:
    return list(values) * (count // len(values))


def _convolution(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    _bias_sizes: Sequence[int] | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    _output_padding: Sequence[int],
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    axes = range(x.dim() - 2)
    stride, padding, dilation = (_each_axis(v, len(axes)) for v in (stride, padding, dilation))
    none = [0] * len(axes)
    # A transposed convolution is the gradient of a plain one, whose input is its output.
    wide, narrow = (grad, x) if transposed else (x, grad)
    of_x = of_weight = of_bias = None
    if wanted[0]:
        reach = [
            (narrow.shape[2 + i] - 1) * stride[i] + (weight.shape[2 + i] - 1) * dilation[i] + 1
            for i in axes
        ]
        rest = none if transposed else [x.shape[2 + i] + 2 * padding[i] - reach[i] for i in axes]
        of_x = aten.convolution(
            grad, weight, None, stride, padding, dilation, not transposed, rest, groups
        )
        if transposed:
            of_x = of_x[(..., *map(slice, x.shape[2:]))]
    if wanted[1]:
        # The batch takes the place of the channels, and the stride that of the dilation.
        images = wide.unflatten(1, (groups, -1)).transpose(0, 2).flatten(1, 2)
        sums = aten.convolution(
            images, narrow.transpose(0, 1), None, dilation, padding, stride, False, none, groups
        )
        of_weight = sums.transpose(0, 1)[(..., *map(slice, weight.shape[2:]))].contiguous()
    if wanted[2]:
        of_bias = grad.sum([0, *(2 + i for i in axes)])
    return of_x, of_weight, of_bias


def _max_pool(grad: Tensor, x: Tensor, *rest: Any) -> Tensor:
    indices = rest[-1].flatten(-2)
    return x.new_zeros(x.shape).flatten(-2).scatter_add(-1, indices, grad.flatten(-2)).view(x.shape)


def _spread(grad: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """An average over windows is a product with a matrix on each side; this is its transpose."""
    return rows.to(grad).T @ grad @ columns.to(grad)


def _windows(starts: Tensor, ends: Tensor, size: int, counts: Tensor) -> Tensor:
    places = torch.arange(size)
    return ((places >= starts[:, None]) & (places < ends[:, None])) / counts[:, None]


def _average_pool(
    grad: Tensor,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    _ceil_mode: bool,
    count_padding: bool,
    divisor: int | None,
) -> Tensor:
    kernel, stride, padding = (_each_axis(v, 2) for v in (kernel, stride or kernel, padding))

    def along(axis: int) -> Tensor:
        size = x.shape[axis]
        starts = torch.arange(grad.shape[axis]) * stride[axis] - padding[axis]
        ends = (starts + kernel[axis]).clamp(max=size + padding[axis])
        counts = ends - starts if count_padding else ends.clamp(max=size) - starts.clamp(min=0)
        return _windows(starts, ends, size, torch.ones_like(counts) if divisor else counts)

    return _spread(grad / divisor if divisor else grad, along(-2), along(-1))


def _adaptive_average_pool(grad: Tensor, x: Tensor) -> Tensor:
    def along(axis: int) -> Tensor:
        size, count = x.shape[axis], grad.shape[axis]
        starts = torch.arange(count) * size // count
        ends = (torch.arange(1, count + 1) * size + count - 1) // count
        return _windows(starts, ends, size, ends - starts)

    return _spread(grad, along(-2), along(-1))
