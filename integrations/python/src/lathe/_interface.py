"""What a plan looks like from Python: its arguments, its result, and the tensors in them."""

import dataclasses
import inspect
import keyword
import re
from collections.abc import Sequence
from typing import Any

import torch

from lathe import _tensors
from lathe._calls import Arguments
from lathe._errors import BadInputError
from lathe._tree import Tree

Shapes = tuple[tuple[int, ...], ...]


@dataclasses.dataclass(frozen=True)
class Port:
    """An input or output of the graph. With no device, that of the call's first tensor is meant."""

    name: str
    dtype: torch.dtype
    device: str | None

    def check(self, tensor: torch.Tensor) -> None:
        """Refuses a tensor that the plan would read wrongly, or whose gradient it would lose."""
        if tensor.dtype != self.dtype:
            problem = f"is {tensor.dtype}, but the plan takes {self.dtype}"
        elif tensor.requires_grad and torch.is_grad_enabled():
            problem = (
                "requires a gradient, but a plan has no backward pass: "
                "call it under torch.no_grad(), or detach the tensor"
            )
        elif (device := device_of(tensor, self.name)) != self.device and self.device is not None:
            problem = f"is on {device}, but in the example it was on {self.device}"
        else:
            return
        raise BadInputError(f"{self.name} {problem}")


def device_of(tensor: torch.Tensor, name: str) -> str:
    """Returns where a tensor's elements are, if the engine can read them there."""
    wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if wrapper or tensor.layout != torch.strided or tensor.is_nested:
        raise BadInputError(f"{name} is sparse, nested or a wrapper: Lathe takes dense tensors")
    if tensor.is_cpu:
        return "cpu"
    if tensor.is_cuda and tensor.get_device() == 0:
        return "cuda"
    raise BadInputError(
        f"{name} is on {tensor.device}, but Lathe runs on the CPU and the first visible NVIDIA "
        "GPU: choose that with CUDA_VISIBLE_DEVICES"
    )


def ports_of(paths: Sequence[str], tensors: Sequence[torch.Tensor]) -> tuple[Port, ...]:
    ports = []
    for path, tensor in zip(paths, tensors, strict=True):
        if tensor.dtype not in _tensors.JAVA_NAMES:
            raise BadInputError(f"{path} is {tensor.dtype}, which Lathe does not take")
        ports.append(Port(path, tensor.dtype, device_of(tensor, path)))
    return tuple(ports)


def shapes_of(tensors: Sequence[torch.Tensor]) -> Shapes:
    return tuple([tensor.shape for tensor in tensors])


@dataclasses.dataclass(frozen=True)
class Interface:
    arguments: Arguments
    inputs: tuple[Port, ...]
    result: Tree
    outputs: tuple[Port, ...]

    def describe(self, shapes: Shapes) -> str:
        pairs = zip(self.inputs, shapes, strict=True)
        return ", ".join(f"{port.name}{list(shape)}" for port, shape in pairs)

    def to_json(self) -> dict[str, Any]:
        def write(ports: tuple[Port, ...]) -> list[dict[str, Any]]:
            return [vars(port) | {"dtype": _tensors.JAVA_NAMES[port.dtype]} for port in ports]

        return {
            "arguments": self.arguments.to_json(),
            "inputs": write(self.inputs),
            "result": self.result.to_json(),
            "outputs": write(self.outputs),
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Interface":
        def read(ports: list[dict[str, Any]]) -> tuple[Port, ...]:
            return tuple(Port(p["name"], _tensors.DTYPES[p["dtype"]], p["device"]) for p in ports)

        arguments = Arguments.from_json(stored["arguments"])
        result = Tree.from_json(stored["result"], buildable=True)
        return Interface(arguments, read(stored["inputs"]), result, read(stored["outputs"]))

    @staticmethod
    def of_signature(signature: Any) -> "Interface":
        """For a bundle of any ONNX model: a parameter for each input, and a dict of outputs."""

        def read(port: Any) -> Port:
            name, java_type = str(port.name()), str(port.type().dataType().name())
            if java_type not in _tensors.DTYPES:
                raise BadInputError(f"{name} is of type {java_type}, which needs the Java API")
            return Port(name, _tensors.DTYPES[java_type], None)

        inputs = tuple(read(port) for port in signature.inputs() if not port.optional())
        outputs = tuple(read(port) for port in signature.outputs())
        trees: dict[str, Tree] = {}
        for port in inputs:
            name = re.sub(r"\W|^(?=\d)", "_", port.name, flags=re.ASCII)
            while name in trees or keyword.iskeyword(name):
                name += "_"
            trees[name] = Tree("tensor", port.name)
        parameters = [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in trees]
        result = Tree.of({port.name: torch.empty(0) for port in outputs}, "output")
        arguments = Arguments(inspect.Signature(parameters), {}, trees)
        return Interface(arguments, inputs, result, outputs)
