"""A call from Python's arguments to its result, with every check on the way."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from lathe._calls import Arguments, Case
from lathe._errors import BadInputError, MismatchError
from lathe._interface import Interface, Shapes, shapes_of
from lathe._ranges import Region
from lathe._reference import Tolerance, run_module
from lathe._runner import Runner


@dataclasses.dataclass
class CheckedPlan:
    """An export keeps only the branches that its example took, and Python may branch on a size.

    So no set of shapes is served before the plan has agreed with the module on it, unless
    `check_new_shapes` is off. Within a region where the export is known to have taken no such
    branch, one call stands for all whose sizes are 0, 1 or more on the same axes.
    """

    runner: Runner
    interface: Interface
    tolerance: Tolerance | None
    module: torch.nn.Module | None
    check_new_shapes: bool
    #: The largest relative L2 error for each set of shapes that has passed.
    errors: dict[Shapes, float] = dataclasses.field(default_factory=dict)
    #: Where the export's guards hold throughout.
    regions: Sequence[Region] = ()
    training: bool = False
    _passed: set[object] = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        self._passed = {each for shapes in self.errors for each in self._classes(shapes)}

    def _classes(self, shapes: Shapes) -> set[object]:
        classes = enumerate(region.class_of(shapes) for region in self.regions)
        return {each for each in classes if each[1] is not None}

    def _has_passed(self, shapes: Shapes) -> bool:
        return shapes in self.errors or not self._passed.isdisjoint(self._classes(shapes))

    def call(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
        if self.training:
            raise BadInputError("a plan does inference only: call eval() on this module")
        if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            raise BadInputError("a trace would take the plan's result for a constant")
        interface = self.interface
        inputs = interface.arguments.tensors(args, kwargs)
        for port, tensor in zip(interface.inputs, inputs, strict=True):
            port.check(tensor)
        shapes = shapes_of(inputs)
        outputs = self.runner.run(inputs, shapes)
        if self.check_new_shapes and not self._has_passed(shapes):
            self.compare(Case(args, kwargs), inputs, outputs)
        return interface.result.build(iter(outputs))

    def compare(
        self, case: Case, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]
    ) -> None:
        """Runs the module on these inputs, and notes their shapes as passed if it agrees."""
        interface, shapes = self.interface, shapes_of(inputs)
        if self.module is None or self.tolerance is None:
            raise BadInputError(
                f"the plan has not been compared with its module on {interface.describe(shapes)}: "
                "give lathe.load the module, or check_new_shapes=False to trust the export"
            )
        self.runner.wait()
        result = run_module(self.module, Arguments.of(self.module, case), case, inputs)
        try:
            triples = zip(interface.outputs, outputs, interface.result.tensors(result), strict=True)
            named = {port.name: x for port, x in zip(interface.inputs, inputs, strict=True)}
            error = max(
                self.tolerance.compare(port, actual, self.tolerance.expected(port, given, named))
                for port, actual, given in triples
            )
        except (MismatchError, BadInputError) as problem:
            causes = "An export fixes the weights, Python's state and each branch that it took"
            if self.tolerance.lossy:
                causes = (
                    "The plan is lossy, and was fitted to its examples and calibration: "
                    f"add such calls to them, or raise max_error. {causes}"
                )
            raise MismatchError(
                f"the plan and the module disagree on {interface.describe(shapes)}: {problem}. "
                + causes
            ) from None
        self.errors[shapes] = max(error, self.errors.get(shapes, 0.0))
        self._passed |= self._classes(shapes)
