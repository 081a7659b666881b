"""From a module to a verified plan: export it, hand it to the engine, and check what comes back."""

import json
import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import torch

from lathe import _export, _jvm, _tensors
from lathe._calls import Arguments, Case, Example, cases_of
from lathe._checked import CheckedPlan
from lathe._errors import BadInputError, ExportError
from lathe._interface import Interface, Port, ports_of, shapes_of
from lathe._module import OptimizedModule
from lathe._reference import Tolerance, run_module, varied
from lathe._runner import Gpu, Runner
from lathe._settings import Settings, builder_of
from lathe._tree import Tree


def optimize(
    module: torch.nn.Module,
    example: Example | Sequence[Case],
    *,
    expected_calls: int | None = None,
    calibration: Sequence[Example] = (),
    check_new_shapes: bool = True,
    ignore_padding: bool = False,
    **settings: Unpack[Settings],
) -> OptimizedModule:
    """Returns a module that takes the same calls, and runs the fastest plan that agrees with it.

    `example` is a tensor, a tuple of arguments, a dict of keywords, a `Case`, or a list of weighted
    cases. The axes on which cases differ may take any size later. The first call in new shapes
    also runs `module` and compares; with `check_new_shapes=False` it does not, and `module` is let
    go. The plan runs on the device of the example unless `device` says otherwise. With
    `ignore_padding`, the output rows of padded tokens are zero, so that the plan can skip them.
    """
    if not isinstance(module, torch.nn.Module):
        raise BadInputError(f"Lathe optimizes an nn.Module, and this is a {type(module).__name__}")
    cases = cases_of(example)
    interface = _interface_of(module, cases[0])
    calls = [_tensors_of(case, interface) for case in cases]
    samples = [_tensors_of(case, interface) for each in calibration for case in cases_of(each)]
    on_gpu = any(port.device == "cuda" for port in interface.inputs + interface.outputs)
    with _jvm.translated():
        builder = builder_of({"device": "cuda" if on_gpu else "cpu", **settings})
        if samples:
            maps = [_java_copy(interface.inputs, each) for each in samples]
            builder.calibration(_jvm.java_class("java.util.ArrayList")(maps))
        optimizer = builder.build()
        workload = _workload(interface, cases, calls, expected_calls)
        if ignore_padding:
            workload = workload.withPaddingIgnored()
        # A plan may map its weights from the export, so that stays for as long as the interface.
        file = _scratch_folder(interface) / "model.onnx"
        _write_onnx(module, interface, cases[0], calls, file)
        read = _jvm.java_class("io.lathe.model.Model").read
        decision = _jvm.interruptibly(lambda: optimizer.optimize(read(_jvm.path(file)), workload))
        report = str(decision.reportJson()), str(decision.toString())
        runner = Runner(decision.plan(), interface, Gpu())
    fields = json.loads(report[0])
    plan = CheckedPlan(runner, interface, Tolerance.of(fields), module, check_new_shapes)
    try:
        _check_ports(decision.plan().signature(), interface)
        for case, call in zip(cases, calls, strict=True):
            for inputs in call, varied(call):
                plan.compare(case, inputs, runner.run(inputs, shapes_of(inputs)))
        for warning in fields["warnings"]:
            warnings.warn(warning, stacklevel=2)
    except BaseException:
        runner.close()
        raise
    if not check_new_shapes:
        plan.module = None

    def save(folder: Path) -> None:
        _jvm.interruptibly(lambda: decision.saveBundle(_jvm.path(folder)))

    return OptimizedModule(plan, report, save)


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
    expected_calls: int | None,
) -> Any:
    builder = _jvm.java_class("io.lathe.Workload").builder()
    for number, (case, call) in enumerate(zip(cases, calls, strict=True), start=1):
        name = f"case {number}" if case.name is None else case.name
        builder.add(name, float(case.weight), _java_copy(interface.inputs, call))
    if expected_calls is not None:
        builder.expectedCalls(expected_calls)
    return builder.build()


def _write_onnx(
    module: torch.nn.Module,
    interface: Interface,
    case: Case,
    calls: Sequence[Sequence[torch.Tensor]],
    file: Path,
) -> None:
    def function(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        call = interface.arguments.with_tensors(case, tensors)
        return interface.result.tensors(module(*call.positional, **call.kwargs))

    names = ([port.name for port in ports] for ports in (interface.inputs, interface.outputs))
    _export.export(module, function, calls, *names).save(file)


def _check_ports(signature: Any, interface: Interface) -> None:
    """Outputs are allocated by the module's types, so the graph must have the very same."""
    found = {str(port.name()): str(port.type().dataType().name()) for port in signature.outputs()}
    wanted = {port.name: _tensors.JAVA_NAMES[port.dtype] for port in interface.outputs}
    if found != wanted:
        raise ExportError(f"the exported graph returns {found}, but the module returns {wanted}")
