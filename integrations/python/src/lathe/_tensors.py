"""PyTorch's tensors as the engine's, without copying."""

from collections.abc import Iterable, Sequence
from typing import Any

import jpype
import torch

from lathe._jvm import java_class

DTYPES = {
    "BOOL": torch.bool,
    "BFLOAT16": torch.bfloat16,
    "FLOAT16": torch.float16,
    "FLOAT32": torch.float32,
    "FLOAT64": torch.float64,
    "INT8": torch.int8,
    "INT16": torch.int16,
    "INT32": torch.int32,
    "INT64": torch.int64,
    "UINT8": torch.uint8,
    "UINT16": torch.uint16,
    "UINT32": torch.uint32,
    "UINT64": torch.uint64,
}
JAVA_NAMES = {dtype: name for name, dtype in DTYPES.items()}

_ALIGNMENT = 16


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """Returns the tensor, or a copy on the current stream if the engine cannot read it as it is."""
    if tensor.is_contiguous() and tensor.data_ptr() % _ALIGNMENT == 0 and not tensor.is_neg():
        return tensor
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def java_type(dtype: torch.dtype) -> Any:
    return getattr(java_class("io.lathe.tensor.DataType"), JAVA_NAMES[dtype])


def java_shape(shape: Sequence[int]) -> Any:
    return java_class("io.lathe.tensor.Shape").of(jpype.JLong[:](list(shape)))


def java_map(pairs: Iterable[tuple[str, Any]]) -> Any:
    result = java_class("java.util.LinkedHashMap")()
    for name, value in pairs:
        result.put(name, value)
    return result


def on_host(tensor: torch.Tensor) -> Any:
    """Returns a view of a dense CPU tensor, which the caller keeps alive while the view is used."""
    segments = java_class("java.lang.foreign.MemorySegment")
    memory = segments.reinterpret(segments.ofAddress(tensor.data_ptr()), tensor.nbytes)
    wrap = java_class("io.lathe.tensor.Tensor").wrap
    return wrap(java_type(tensor.dtype), java_shape(tensor.shape), memory)
