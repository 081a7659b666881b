"""Calls a plan on PyTorch's tensors: by pointer on the GPU's current stream, or on the host."""

import contextlib
import ctypes
import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import jpype
import torch

from lathe import _jvm, _tensors
from lathe._errors import BadInputError, LatheError
from lathe._interface import Interface, Port, Shapes

#: How many sets of shapes, and of addresses for each, keep their Java objects.
_REMEMBERED = 64


class Gpu:
    """All that a call needs of torch.cuda, so that tests can put host memory in its place."""

    device = torch.device("cuda", 0)

    def holds(self, tensor: torch.Tensor) -> bool:
        return tensor.is_cuda

    def stream(self) -> int:
        if torch.cuda.is_current_stream_capturing():
            raise BadInputError("a plan replays a CUDA graph of its own, and cannot be captured")
        return int(torch.cuda.current_stream(0).cuda_stream)

    def keeping_device(self) -> contextlib.AbstractContextManager[object]:
        """The engine makes the first GPU current on its caller's thread; this undoes that."""
        if torch.cuda.is_initialized() and torch.cuda.current_device() != 0:
            return torch.cuda.device(0)
        return contextlib.nullcontext()


@dataclasses.dataclass
class _Layout:
    """The Java objects for one set of input shapes."""

    #: The DataType and Shape of each input, and then of each output.
    types: list[tuple[Any, Any]]
    output_shapes: list[tuple[int, ...]]
    #: The two maps of a call by its addresses, which PyTorch's allocator tends to repeat.
    bound: dict[tuple[int, ...], tuple[Any, Any]] = dataclasses.field(default_factory=dict)


def _remember(cache: dict[Any, Any], key: object, value: object) -> None:
    if len(cache) >= _REMEMBERED:
        cache.clear()
    cache[key] = value


class Runner:
    """Any number of threads may call it: its caches only ever save work."""

    def __init__(self, plan: Any, interface: Interface, gpu: Gpu) -> None:
        self._plan = plan
        self._interface = interface
        self._gpu = gpu
        self._on_device = isinstance(plan, _jvm.java_class("io.lathe.plan.DevicePlan"))
        self._layouts: dict[Shapes, _Layout | None] = {}
        self._views: dict[object, Any] = {}
        self._warned = False
        self._queued = False
        self._closed = False

    def run(self, inputs: Sequence[torch.Tensor], shapes: Shapes) -> list[torch.Tensor]:
        _jvm.refuse_if_forked()
        if self._closed:
            raise LatheError("this module has been closed")
        resident = any(map(self._gpu.holds, inputs))
        try:
            with self._gpu.keeping_device():
                stream = self._gpu.stream() if resident else 0
                layout = self._layout(shapes) if resident else None
                if layout is None:
                    outputs = self._on_host(inputs, shapes)
                else:
                    outputs = self._enqueue(inputs, layout, stream)
        except jpype.JException as error:
            raise _jvm.translate(error) from None
        if layout is not None and any(port.device == "cpu" for port in self._interface.outputs):
            self.wait()
        pairs = zip(self._interface.outputs, outputs, strict=True)
        return [self._placed(port, output, resident) for port, output in pairs]

    def wait(self) -> None:
        """Waits for the current stream, and raises the failure of a call that was queued on it."""
        if self._queued and not self._closed:
            with _jvm.translated(), self._gpu.keeping_device():
                self._plan.synchronize(self._gpu.stream())

    def _placed(self, port: Port, output: torch.Tensor, resident: bool) -> torch.Tensor:
        if port.device == "cuda" or (port.device is None and resident):
            return output if self._gpu.holds(output) else output.to(self._gpu.device)
        return output.cpu()

    def _layout(self, shapes: Shapes) -> _Layout | None:
        """Returns None if such a call cannot stay on the GPU."""
        try:
            return self._layouts[shapes]
        except KeyError:
            layout = self._new_layout(shapes) if self._on_device else None
        if layout is None and not self._warned:
            self._warned = True
            warnings.warn(
                "the plan does not run this call wholly on the GPU, so its tensors pass through "
                "host memory and the call waits: the report's placements say why",
                stacklevel=1,
            )
        _remember(self._layouts, shapes, layout)
        return layout

    def _new_layout(self, shapes: Shapes) -> _Layout | None:
        chosen = str(_jvm.java_class("java.lang.System").getProperty("lathe.cuda.device", "0"))
        if chosen != "0":
            raise BadInputError(
                f"lathe.cuda.device is {chosen}, but tensors pass by pointer only on the first "
                "visible GPU: choose that with CUDA_VISIBLE_DEVICES"
            )
        inputs, outputs = self._interface.inputs, self._interface.outputs
        types = [
            (_tensors.java_type(port.dtype), _tensors.java_shape(shape))
            for port, shape in zip(inputs, shapes, strict=True)
        ]
        type_of = _jvm.java_class("io.lathe.tensor.TensorType").of
        given = _tensors.java_map((p.name, type_of(*t)) for p, t in zip(inputs, types, strict=True))
        try:
            found = self._plan.outputTypes(given)
        except _jvm.java_class("io.lathe.error.UnsupportedModelException"):
            return None
        results = [found.get(port.name) for port in outputs]
        types += [(each.dataType(), each.shape().orElseThrow()) for each in results]
        return _Layout(types, [_sizes(shape) for _, shape in types[len(inputs) :]])

    def _enqueue(
        self, inputs: Sequence[torch.Tensor], layout: _Layout, stream: int
    ) -> list[torch.Tensor]:
        # Copies and outputs are allocated on the stream that the call is queued on. So a copy may
        # be dropped at once: the allocator gives its memory only to later work of that stream.
        gpu, ports = self._gpu, self._interface.outputs
        ready = [_tensors.dense(x if gpu.holds(x) else x.to(gpu.device)) for x in inputs]
        outputs = [
            torch.empty(shape, dtype=port.dtype, device=gpu.device)
            for port, shape in zip(ports, layout.output_shapes, strict=True)
        ]
        addresses = tuple([tensor.data_ptr() for tensor in ready + outputs])
        maps = layout.bound.get(addresses)
        if maps is None:
            maps = self._bind(layout, addresses)
            _remember(layout.bound, addresses, maps)
        self._queued = True
        self._plan.enqueue(*maps, stream)
        return outputs

    def _bind(self, layout: _Layout, addresses: tuple[int, ...]) -> tuple[Any, Any]:
        device_tensor = _jvm.java_class("io.lathe.tensor.DeviceTensor")
        ports, count = self._interface.inputs + self._interface.outputs, len(self._interface.inputs)
        pairs = [
            (port.name, device_tensor(*types, address))
            for port, types, address in zip(ports, layout.types, addresses, strict=True)
        ]
        return _tensors.java_map(pairs[:count]), _tensors.java_map(pairs[count:])

    def _on_host(self, inputs: Sequence[torch.Tensor], shapes: Shapes) -> list[torch.Tensor]:
        ready = [_tensors.dense(tensor.cpu()) for tensor in inputs]
        key = shapes, tuple([tensor.data_ptr() for tensor in ready])
        views = self._views.get(key)
        if views is None:
            pairs = zip(self._interface.inputs, ready, strict=True)
            views = _tensors.java_map((port.name, _tensors.on_host(x)) for port, x in pairs)
            _remember(self._views, key, views)
        results = self._plan.run(views)
        try:
            return [_copy(results.get(port.name), port) for port in self._interface.outputs]
        finally:
            results.close()

    def close(self) -> None:
        if not self._closed and _jvm.is_usable():
            self._closed = True
            with _jvm.translated(), self._gpu.keeping_device():
                self._plan.close()


def _sizes(shape: Any) -> tuple[int, ...]:
    return tuple(map(int, shape.toArray()))


def _copy(result: Any, port: Port) -> torch.Tensor:
    output = torch.empty(_sizes(result.shape()), dtype=port.dtype, device="cpu")
    ctypes.memmove(output.data_ptr(), result.data().address(), output.nbytes)
    return output
