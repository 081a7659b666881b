"""From a module to a verified plan: export it, hand it to the engine, and check what comes back."""

import dataclasses
import json
import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import torch

from lathe import _export, _jvm, _ranges, _tensors
from lathe._calls import Arguments, Case, Example, Range, cases_of
from lathe._checked import CheckedPlan
from lathe._errors import BadInputError, ExportError, MismatchError
from lathe._guards import holds_throughout
from lathe._interface import Interface, Port, ports_of, shapes_of
from lathe._module import OptimizedModule
from lathe._ranges import Axes, Region, Sizes
from lathe._reference import Tolerance, run_module, varied
from lathe._runner import Gpu, Runner
from lathe._settings import Settings, builder_of
from lathe._tree import Tree


def optimize(
    module: torch.nn.Module,
    example: Example | Sequence[Case],
    *,
    ranges: Mapping[str, Range] | None = None,
    free_batch: bool = True,
    expected_calls: int | None = None,
    calibration: Sequence[Example] = (),
    check_new_shapes: bool = True,
    **settings: Unpack[Settings],
) -> OptimizedModule:
    """Returns a module that takes the same calls, and runs the fastest plan that agrees with it.

    `example` is a tensor, a tuple of arguments, a dict of keywords, a `Case`, or a list of weighted
    cases. `ranges`, as in `{"input_ids": "1..32x8..512"}`, are the sizes to optimize for. Axes with
    a range may take any size later, and so may those on which cases differ, and the batch if the
    module allows it. The first call in shapes that the export does not vouch for also runs `module`
    and compares; with `check_new_shapes=False` it does not, and `module` is let go. The plan runs
    on the device of the example unless `device` says otherwise.
    """
    if not isinstance(module, torch.nn.Module):
        raise BadInputError(f"Lathe optimizes an nn.Module, and this is a {type(module).__name__}")
    cases = cases_of(example)
    if ranges is not None:
        if len(cases) > 1 or cases[0].ranges:
            raise BadInputError("`ranges` is for one example: give each Case its own instead")
        cases = [dataclasses.replace(cases[0], ranges=ranges)]
    interface = _interface_of(module, cases[0])
    calls = [_tensors_of(case, interface) for case in cases]
    pairs = zip(cases, calls, strict=True)
    sizes = [_ranges.sizes_of(case.ranges, interface.inputs, call) for case, call in pairs]
    samples = [_tensors_of(case, interface) for each in calibration for case in cases_of(each)]
    on_gpu = any(port.device == "cuda" for port in interface.inputs + interface.outputs)
    with _jvm.translated():
        builder = builder_of({"device": "cuda" if on_gpu else "cpu", **settings})
        if samples:
            maps = [_java_copy(interface.inputs, each) for each in samples]
            builder.calibration(_jvm.java_class("java.util.ArrayList")(maps))
        optimizer = builder.build()
        workload = _workload(interface, cases, calls, sizes, expected_calls)
    job = _Job(module, interface, cases, calls, optimizer, workload, check_new_shapes)
    refusal = None
    for opened in _ranges.with_free_batch(sizes) if free_batch else []:
        try:
            fast = job.run(opened, must_hold=not any(map(_ranges.varies, sizes)))
            break
        except (ExportError, MismatchError, BadInputError) as error:
            refusal = refusal or str(error)
    else:
        fast = job.run(sizes, must_hold=False)
        if refusal:
            warnings.warn(
                f"the batch is fixed, as in the example. With a free batch, {refusal}", stacklevel=2
            )
    for warning in fast.report["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return fast


@dataclasses.dataclass(frozen=True)
class _Job:
    """All that stays the same whichever axes are left open."""

    module: torch.nn.Module
    interface: Interface
    cases: Sequence[Case]
    calls: Sequence[Sequence[torch.Tensor]]
    optimizer: Any
    workload: Any
    check_new_shapes: bool

    def run(self, sizes: Sequence[Sizes], *, must_hold: bool) -> OptimizedModule:
        """With `must_hold`, refuses an export that is right for only some of the sizes."""
        interface = self.interface
        axes = _ranges.open_axes(sizes, interface.inputs)
        regions = [Region.of(each, axes) for each in sizes]
        checks = self._checks(sizes, regions)
        program = self._export(axes)
        ranged = [each for each, own in zip(regions, sizes, strict=True) if _ranges.varies(own)]
        proven = [each for each in ranged if holds_throughout(program, axes, each.sizes)]
        if must_hold and proven != ranged:
            raise ExportError(
                "the export holds for some sizes only, as the module branches on them"
            )
        # A plan may map its weights from the export, so that stays for as long as the interface.
        file = _scratch_folder(interface) / "model.onnx"
        program.save(file)
        del program
        with _jvm.translated():
            read = _jvm.java_class("io.lathe.model.Model").read
            decision = _jvm.interruptibly(
                lambda: self.optimizer.optimize(read(_jvm.path(file)), self.workload)
            )
            report = str(decision.reportJson()), str(decision.toString())
            runner = Runner(decision.plan(), interface, Gpu())
        tolerance = Tolerance.of(json.loads(report[0]))
        plan = CheckedPlan(
            runner, interface, tolerance, self.module, self.check_new_shapes, regions=proven
        )
        try:
            _check_ports(decision.plan().signature(), interface)
            for case, inputs in checks:
                plan.compare(case, inputs, runner.run(inputs, shapes_of(inputs)))
        except BaseException:
            runner.close()
            raise
        if not self.check_new_shapes:
            plan.module = None

        def save(folder: Path) -> None:
            _jvm.interruptibly(lambda: decision.saveBundle(_jvm.path(folder)))

        return OptimizedModule(plan, report, save)

    def _checks(
        self, sizes: Sequence[Sizes], regions: Sequence[Region]
    ) -> list[tuple[Case, Sequence[torch.Tensor]]]:
        """Returns the calls to compare on. That the module takes them is seen before any tuning."""
        checks: list[tuple[Case, Sequence[torch.Tensor]]] = []
        for case, call, own, region in zip(self.cases, self.calls, sizes, regions, strict=True):
            checks += [(case, call), (case, varied(call))]
            for shapes in region.one_of_each_class() if _ranges.varies(own) else []:
                checks.append((case, inputs := _ranges.resized(call, shapes)))
                try:
                    run_module(self.module, self.interface.arguments, case, inputs)
                except Exception as error:
                    where, why = self.interface.describe(shapes), str(error).partition("\n")[0]
                    raise BadInputError(f"the module fails on {where}: {why}") from error
        return checks

    def _export(self, axes: Axes) -> Any:
        interface = self.interface

        def function(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
            call = interface.arguments.with_tensors(self.cases[0], tensors)
            return interface.result.tensors(self.module(*call.positional, **call.kwargs))

        def smallest(call: Sequence[torch.Tensor]) -> int:
            pairs = zip(call, axes, strict=True)
            return min((x.shape[axis] for x, dynamic in pairs for axis in dynamic), default=0)

        inputs, outputs = ([p.name for p in each] for each in (interface.inputs, interface.outputs))
        traced = max(self.calls, key=smallest)
        return _export.export(self.module, function, traced, inputs, outputs, axes)


def _scratch_folder(owner: object) -> Path:
    """Returns a temporary folder that lasts as long as its owner, and that no fork removes."""
    folder, process = tempfile.mkdtemp(prefix="lathe-export-"), os.getpid()

    def remove() -> None:
        if os.getpid() == process:
            shutil.rmtree(folder, ignore_errors=True)

    weakref.finalize(owner, remove)
    return Path(folder)


def _interface_of(module: torch.nn.Module, case: Case) -> Interface:
    arguments = Arguments.of(module, case)
    tensors = arguments.tensors(case.positional, case.kwargs)
    inputs = ports_of(arguments.tensor_paths(), tensors)
    result = run_module(module, arguments, case, tensors)
    name = "output"
    while name in arguments.signature.parameters:
        name += "_"
    tree = Tree.of(result, name)
    outputs = ports_of(tree.tensor_paths(), tree.tensors(result))
    if not inputs or not outputs:
        raise BadInputError("the module must take a tensor and return one")
    try:
        tree.tensors(tree.build(iter(tree.tensors(result))))
    except (TypeError, BadInputError) as error:
        raise BadInputError(f"the module's result cannot be rebuilt: {error}") from error
    return Interface(arguments, inputs, tree, outputs)


def _tensors_of(case: Case, interface: Interface) -> list[torch.Tensor]:
    tensors = [x.detach() for x in interface.arguments.tensors(case.positional, case.kwargs)]
    for port, tensor in zip(interface.inputs, tensors, strict=True):
        port.check(tensor)
    return tensors


def _java_copy(ports: Sequence[Port], tensors: Sequence[torch.Tensor]) -> Any:
    on_host = [_tensors.dense(tensor.cpu()) for tensor in tensors]
    pairs = zip(ports, on_host, strict=True)
    return _tensors.java_map((port.name, _tensors.on_host(x).copy()) for port, x in pairs)


def _workload(
    interface: Interface,
    cases: Sequence[Case],
    calls: Sequence[Sequence[torch.Tensor]],
    sizes: Sequence[Sizes],
    expected_calls: int | None,
) -> Any:
    builder = _jvm.java_class("io.lathe.Workload").builder()
    for number, (case, call, own) in enumerate(zip(cases, calls, sizes, strict=True), start=1):
        name = f"case {number}" if case.name is None else case.name
        sample = _java_copy(interface.inputs, call)
        if _ranges.varies(own):
            pairs = zip(interface.inputs, own, strict=True)
            ranges = _tensors.java_map(
                (port.name, _ranges.java_range(axes)) for port, axes in pairs
            )
            builder.addRanges(name, float(case.weight), ranges, sample)
        else:
            builder.add(name, float(case.weight), sample)
    if expected_calls is not None:
        builder.expectedCalls(expected_calls)
    return builder.build()


def _check_ports(signature: Any, interface: Interface) -> None:
    """Outputs are allocated by the module's types, so the graph must have the very same."""
    found = {str(port.name()): str(port.type().dataType().name()) for port in signature.outputs()}
    wanted = {port.name: _tensors.JAVA_NAMES[port.dtype] for port in interface.outputs}
    if found != wanted:
        raise ExportError(f"the exported graph returns {found}, but the module returns {wanted}")
