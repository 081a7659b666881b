"""Writes a function of tensors as ONNX, with PyTorch's exporter."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch

from lathe._errors import BadInputError, ExportError
from lathe._reference import copies, plain_mode

Function = Callable[[list[torch.Tensor]], Sequence[torch.Tensor]]


class _Flat(torch.nn.Module):
    """The exporter then needs to know nothing of the user's containers and constants."""

    def __init__(self, module: torch.nn.Module, function: Function) -> None:
        super().__init__()
        self.model = module
        self.function = function
        self.training = False  # Not eval(), which would change the user's module.

    def forward(self, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        # An input, or a value that is returned twice, cannot take an output's name.
        return [output.clone() for output in self.function(tensors)]


def export(
    module: torch.nn.Module,
    function: Function,
    call: Sequence[torch.Tensor],
    input_names: Sequence[str],
    output_names: Sequence[str],
    axes: Sequence[dict[int, str]] = (),
) -> Any:
    """Returns the ONNXProgram of a function that uses this module's weights.

    `axes` names the dynamic axes of each input.
    """
    names = [*input_names, *output_names]
    if clashes := sorted({name for name in names if names.count(name) > 1}):
        raise BadInputError(f"two tensors would both be named {clashes[0]}: rename a key")
    try:
        with plain_mode(), warnings.catch_warnings():
            # These are about the exporter's own insides, and about our names for the axes.
            warnings.simplefilter("ignore", FutureWarning)
            warnings.filterwarnings("ignore", message=".*The axis name")
            return torch.onnx.export(
                _Flat(module, function),
                (_traced_call(call, axes),),
                input_names=input_names,
                output_names=output_names,
                dynamic_shapes=([each or None for each in axes],) if any(axes) else None,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise failure(error) from error


def failure(error: BaseException) -> ExportError:
    while error.__cause__ is not None:
        error = error.__cause__
    summary = str(error).strip().partition("\n")[0]
    if "DataDependent" in type(error).__name__:
        summary += "; its Python code depends on a tensor's values: use torch.where or torch.cond"
    return ExportError(f"PyTorch cannot export the module: {summary}")


def _traced_call(
    call: Sequence[torch.Tensor], axes: Sequence[dict[int, str]]
) -> list[torch.Tensor]:
    """Returns a call with no dynamic size below 2, which the exporter would take for a constant."""
    tensors = copies(call)
    for index, dynamic in enumerate(axes):
        shape = [max(n, 2) if axis in dynamic else n for axis, n in enumerate(tensors[index].shape)]
        if list(tensors[index].shape) != shape:
            tensors[index] = tensors[index].new_zeros(shape)  # A trace reads no values.
    return tensors
