"""A forward and a backward pass as one ONNX graph, for `lathe profile`."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lathe import _backward, _export
from lathe._calls import Arguments, Example, cases_of
from lathe._errors import BadInputError
from lathe._reference import copies, plain_mode
from lathe._tree import Tree


def export_joint(
    module: torch.nn.Module,
    example: Example,
    folder: str | os.PathLike[str],
    *,
    loss: Callable[[Any], torch.Tensor] | None = None,
) -> Path:
    """Writes `joint.onnx`, whose path it returns, and the example as `inputs.npz`.

    The graph's outputs are `loss`, and `grad.NAME` for each parameter that the loss trains. `loss`
    takes the module's result and gives a scalar. By default it is the sum of the mean squares of
    the float outputs. The module may be in training mode, and is left as it was.
    """
    from torch.fx.experimental.proxy_tensor import make_fx  # A second, which `load` is spared.
    from torch.nn.attention import SDPBackend, sdpa_kernel

    case, *others = cases_of(example)
    if others:
        raise BadInputError("a joint graph is exported for one call, not for a workload")
    arguments = Arguments.of(module, case)
    names = arguments.tensor_paths()
    trained: list[str] = []

    def state() -> dict[str, torch.Tensor]:
        # Training mode updates the buffers.
        buffers = {name: each.clone() for name, each in module.named_buffers()}
        return dict(module.named_parameters()) | buffers

    def step(values: dict[str, torch.Tensor], tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        call = arguments.with_tensors(case, tensors)
        result = torch.func.functional_call(module, values, call.positional, dict(call.kwargs))
        total = (loss or _mean_squares)(result)
        if not isinstance(total, torch.Tensor) or total.dim() != 0 or not total.requires_grad:
            raise BadInputError("the loss must be a scalar that depends on a trainable parameter")
        weights = {name: each for name, each in values.items() if each.requires_grad}
        found = torch.autograd.grad(total, list(weights.values()), allow_unused=True)
        gradients = {n: each for n, each in zip(weights, found, strict=True) if each is not None}
        trained[:] = gradients
        return [total, *gradients.values()]

    # Fused attention and cuDNN have backward operators that nothing can take apart.
    with plain_mode(), torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), _without_cudnn():
        inputs = copies(arguments.tensors(case.positional, case.kwargs))
        trace = make_fx(step, _backward.decompositions(), "fake", _allow_non_fake_inputs=True)
        try:
            joint = trace(state(), inputs)
        except BadInputError:
            raise
        except RuntimeError as error:
            raise _export.failure(error) from error
    # The profiler takes the outputs that are named as gradients for the backward pass.
    outputs = ["loss_" if "loss" in names else "loss", *(f"grad.{name}" for name in trained)]
    program = _export.export(module, lambda given: joint(state(), given), inputs, names, outputs)
    for node in program.model.graph:
        # These name only the trace. Without them the profiler goes by the weights' names.
        node.metadata_props.clear()

    target = Path(folder)
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target) as partial:
        program.save(Path(partial, "joint.onnx"))
        arrays: dict[str, Any] = {n: x.cpu().numpy() for n, x in zip(names, inputs, strict=True)}
        np.savez(Path(partial, "inputs.npz"), **arrays)
        for file in Path(partial).iterdir():
            file.replace(target / file.name)
    return target / "joint.onnx"


def _without_cudnn() -> Any:
    return torch.backends.cudnn.flags(enabled=False)


def _mean_squares(result: Any) -> torch.Tensor:
    tensors = Tree.of(result, "output").tensors(result)
    terms = [each.square().mean() for each in tensors if each.is_floating_point()]
    return sum(terms[1:], terms[0]) if terms else torch.zeros(())
