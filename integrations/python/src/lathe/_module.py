"""The `nn.Module` in front of a plan."""

import logging
import os
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, Self

import torch

from lathe import _jvm
from lathe._checked import CheckedPlan
from lathe._errors import BadInputError
from lathe._interface import Interface
from lathe._report import Report
from lathe._runner import Gpu, Runner
from lathe._stored import Stored


class OptimizedModule(torch.nn.Module):
    """Takes the calls of the module that it was made from, and runs them on Lathe's plan.

    `optimize` and `load` make one. It has no parameters: the plan holds its own copy of the
    weights. Any number of threads may call it.
    """

    def __init__(
        self, plan: CheckedPlan, report: tuple[str, str] | None, save: Callable[[Path], None] | None
    ) -> None:
        super().__init__()
        self._plan = plan
        self._save = save
        self._report = report
        self.training = False

        # A function of each instance, so that inspect.signature shows the original's parameters.
        def forward(*args: Any, **kwargs: Any) -> Any:
            return plan.call(args, kwargs)

        vars(forward)["__signature__"] = plan.interface.arguments.signature
        self.forward = forward
        weakref.finalize(self, plan.runner.close).atexit = False

    @property
    def report(self) -> Report:
        """The evidence for the plan."""
        if self._report is None:
            raise BadInputError("the bundle was loaded without its report.json")
        describe, errors = self._plan.interface.describe, self._plan.errors.copy()
        return Report(*self._report, {describe(shapes): each for shapes, each in errors.items()})

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a bundle for Java, the command line and `load`.

        The folder must be new, empty or a bundle.
        """
        if self._save is None:
            raise BadInputError("this module was loaded from a bundle: copy that folder instead")
        self._save(Path(folder))
        plan = self._plan
        Stored(plan.interface, plan.tolerance, plan.errors.copy(), plan.regions).write(Path(folder))

    def synchronize(self) -> None:
        """Waits for the current CUDA stream, and raises if one of this module's calls there failed.

        Such a call has left NaN wherever its outputs would be wrong. Without a wait, the failure is
        raised by the first call after the GPU has got to it.
        """
        self._plan.runner.wait()

    def close(self) -> None:
        """Waits for the plan's calls and frees it, as dropping the last reference does."""
        self._plan.runner.close()

    def train(self, mode: bool = True) -> Self:
        self._plan.training = mode
        return super().train(mode)

    def extra_repr(self) -> str:
        return ", ".join(port.name for port in self._plan.interface.inputs)

    def __getstate__(self) -> NoReturn:
        raise TypeError("a plan cannot be pickled or copied: use save() and lathe.load")


def load(
    folder: str | os.PathLike[str],
    module: torch.nn.Module | None = None,
    *,
    check_new_shapes: bool = True,
    trust_kernels: bool = False,
) -> OptimizedModule:
    """Opens a bundle without tuning again.

    One that `save` wrote takes its module's calls, in its ranges and the shapes checked by then.
    Other shapes need the `module` to be checked against, or `check_new_shapes=False`. Any other
    bundle takes its model's inputs, and returns a dict of its outputs.

    A bundle that holds a user's kernels, which are native code, needs `trust_kernels`.
    """
    with _jvm.translated():
        bundles, path = _jvm.java_class("io.lathe.bundle.Bundle"), _jvm.path(folder)
        opener = bundles.openTrusted if trust_kernels else bundles.open
        plan = _jvm.interruptibly(lambda: opener(path, _jvm.progress(logging.WARNING)))
        try:
            stored = Stored.read(Path(folder))
            if stored is None:
                if module is not None:
                    raise BadInputError(f"{folder} was not saved from a module: load it alone")
                stored = Stored(Interface.of_signature(plan.signature()), None, {})
                check_new_shapes = False
            report = None
            if Path(folder, "report.json").exists():
                saved = _jvm.java_class("io.lathe.SavedReport").read(path)
                report = str(saved.json()), str(saved.toString())
        except BaseException:
            with Gpu().keeping_device():
                plan.close()
            raise
        runner = Runner(plan, stored.interface, Gpu())
    checked = CheckedPlan(
        runner,
        stored.interface,
        stored.tolerance,
        module,
        check_new_shapes,
        stored.errors,
        stored.regions,
    )
    return OptimizedModule(checked, report, None)
