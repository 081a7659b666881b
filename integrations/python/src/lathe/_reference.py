"""Holds a plan to the module itself. The engine sees only the export, which may be unfaithful."""

import contextlib
import dataclasses
import itertools
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from lathe._calls import Arguments, Case
from lathe._errors import BadInputError, MismatchError
from lathe._interface import Port

# The switches for TF32 are the whole process's.
_one_at_a_time = threading.RLock()


@contextlib.contextmanager
def plain_mode() -> Iterator[None]:
    """Leaves whatever autocast or inference mode the caller is in."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        for device in "cpu", "cuda":
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        yield


@contextlib.contextmanager
def _without_tf32() -> Iterator[None]:
    """cuDNN rounds to TF32 by default, which is ten times what an FP32 plan may err by."""
    backends: Any = torch.backends
    switches = backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    rounding = [each for each in switches if each.fp32_precision == "tf32"]
    for each in rounding:
        each.fp32_precision = "ieee"
    try:
        yield
    finally:
        for each in rounding:
            each.fp32_precision = "tf32"


def copies(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [each.detach().clone(memory_format=torch.contiguous_format) for each in tensors]


def run_module(
    module: torch.nn.Module, arguments: Arguments, case: Case, inputs: Sequence[torch.Tensor]
) -> Any:
    """Calls the module on copies of these tensors, and refuses it if it is no pure function."""
    for name, part in module.named_modules():
        if part.training:
            raise BadInputError(
                f"{f'the submodule {name}' if name else 'the module'} is in training mode, and "
                "Lathe does inference only: call module.eval() first"
            )
    with _one_at_a_time, plain_mode(), torch.no_grad(), _without_tf32():
        own = copies(inputs)
        named = itertools.chain(
            zip(arguments.tensor_paths(), own, strict=True),
            module.named_parameters(),
            module.named_buffers(),
        )
        watched = [(name, x, x._version) for name, x in named if not x.is_inference()]
        call = arguments.with_tensors(case, own)
        result = module(*call.positional, **call.kwargs)
    for name, tensor, version in watched:
        if tensor._version != version:
            raise BadInputError(
                f"the module changes {name} in place, and a plan has no such effects: "
                "let it work on a clone"
            )
    return result


def varied(inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Returns a second call: floats shrink by up to half, and a tensor of zeros becomes noise."""
    generator = torch.Generator().manual_seed(0)

    def vary(tensor: torch.Tensor) -> torch.Tensor:
        noise = torch.rand(tensor.shape, generator=generator, device="cpu").to(tensor)
        return tensor * (1 - noise / 2) if tensor.any() else noise

    return [vary(each) if each.is_floating_point() else each for each in inputs]


@dataclasses.dataclass(frozen=True)
class Tolerance:
    """The engine's parity rule (docs/verification.md), as it applied to the selected plan."""

    limit: float | None
    limit_16_bit: float | None
    allclose: Sequence[float] | None
    each_element: bool
    mismatch_share: float
    #: The report's account of the rows that the plan gives as zeros, if padding is ignored.
    padding: Mapping[str, Any] | None = None

    @property
    def lossy(self) -> bool:
        """Only a lossy plan goes without a bound on each element."""
        return not self.each_element

    @staticmethod
    def of(report: dict[str, Any]) -> "Tolerance":
        policy = report["policy"]
        winner = next(each for each in report["candidates"] if each["name"] == report["selected"])
        precision = winner["precision"].lower()
        lossy = precision not in ("fp32", "tf32", "fp16")
        limit, close = policy.get("relative_l2"), policy.get("allclose")
        if lossy and policy.get("max_error") is not None:
            limit, close = policy["max_error"], None
        wide = narrow = limit
        if limit is None and close is None:
            narrow = 0.1 if lossy else 1e-2
            wide = 1e-4 if precision == "fp32" else narrow
        allclose = close and (close["rtol"], close["atol"])
        share, padding = policy["mismatch_share"], policy.get("padding")
        return Tolerance(wide, narrow, allclose, not lossy, share, padding)

    def expected(
        self, port: Port, output: torch.Tensor, inputs: Mapping[str, torch.Tensor]
    ) -> torch.Tensor:
        """Returns what the plan should give where the module gives this output."""
        if self.padding is None or port.name not in self.padding["outputs"]:
            return output
        axes = self.padding["outputs"][port.name]
        padded = (inputs[self.padding["mask"]] == 0) == self.padding["zero_is_padding"]
        if axes["batch"] > axes["length"]:
            padded = padded.T
        tokens = axes["batch"], axes["length"]
        shape = [size if axis in tokens else 1 for axis, size in enumerate(output.shape)]
        return output.masked_fill(padded.reshape(shape).to(output.device), 0)

    def compare(self, port: Port, actual: torch.Tensor, expected: torch.Tensor) -> float:
        """Returns the relative L2 error of an output that passes."""

        def fail(problem: str) -> MismatchError:
            return MismatchError(f"{port.name} {problem}")

        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            found, wanted = (f"{x.dtype}{list(x.shape)}" for x in (actual, expected))
            raise fail(f"is {found}, and should be {wanted}")
        actual, expected = actual.cpu(), expected.detach().cpu()
        if not expected.is_floating_point():
            wrong = int((actual != expected).sum())
            if wrong > self.mismatch_share * expected.numel():
                raise fail(f"differs in {wrong} of {expected.numel()} elements")
            return 0.0
        limit = self.limit_16_bit if expected.element_size() == 2 else self.limit
        actual, expected = actual.double(), expected.double()
        finite = actual.isfinite() & expected.isfinite()
        if not (finite | (actual == expected) | (actual.isnan() & expected.isnan())).all():
            raise fail("has NaN or infinity in other places")
        error, size = (actual - expected)[finite].abs(), expected[finite].abs()
        distance, norm = float(error.norm()), float(size.norm())
        if distance == 0:
            return 0.0
        relative = distance / norm if norm else math.inf
        if limit is not None and relative > limit:
            raise fail(f"has a relative L2 error of {relative:.2g}, above {limit:g}")
        if self.allclose:
            bound = self.allclose[1] + self.allclose[0] * size
        elif self.each_element and limit is not None:
            bound = 10 * limit * (size + norm / math.sqrt(size.numel()))
        else:
            return relative
        if outliers := int((error > bound).sum()):
            raise fail(f"is out of bounds in {outliers} of {expected.numel()} elements")
        return relative
