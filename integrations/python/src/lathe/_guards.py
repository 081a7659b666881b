"""What an export assumed about its open sizes, such as the side of a branch that it took."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils._sympy.printers import PythonPrinter

from lathe._ranges import Axes

#: A guard is tried on every size, unless there are more combinations than this.
_MOST_TRIES = 1 << 20


def holds_throughout(program: Any, axes: Axes, sizes: Mapping[str, range]) -> bool:
    """Whether a trace at any of these sizes would have given the same graph."""
    exported = program.exported_program
    traced = [node.meta["val"] for node in exported.graph.nodes if node.op == "placeholder"]
    inputs = traced[-len(axes) :]
    names: dict[Any, str] = {}
    for tensor, own in zip(inputs, axes, strict=True):
        for axis, name in own.items():
            size = tensor.shape[axis]
            symbol = size.node.expr if isinstance(size, torch.SymInt) else None
            if symbol is None or not symbol.is_Symbol or names.setdefault(symbol, name) != name:
                return False
            # PyTorch starts many a range at 2 only because it treats 0 and 1 apart.
            bounds = exported.range_constraints[symbol]
            if bounds.lower > max(sizes[name][0], 2) or bounds.upper < sizes[name][-1]:
                return False
    environment = inputs[0].fake_mode.shape_env
    asserts = itertools.chain.from_iterable(environment.deferred_runtime_asserts.values())
    guards = {environment.replace(each.expr) for each in [*environment.guards, *asserts]}
    # A size that depends on values has no branch on it, or the export would have failed.
    return all(
        _holds(guard, {str(symbol): sizes[names[symbol]] for symbol in guard.free_symbols})
        for guard in guards
        if guard.free_symbols <= names.keys()
    )


def _holds(guard: Any, sizes: Mapping[str, range]) -> bool:
    if math.prod(map(len, sizes.values())) > _MOST_TRIES:
        return False
    source = f"lambda {', '.join(sizes)}: {PythonPrinter().doprint(guard)}"
    test = eval(source, {"math": math, "torch": torch})
    try:
        return all(itertools.starmap(test, itertools.product(*sizes.values())))
    except ArithmeticError:
        return False
