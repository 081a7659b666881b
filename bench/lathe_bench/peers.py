"""The PyTorch peers. On the CPU, which is only for trying the benchmark, all stay in FP32."""

import copy
import gc
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import torch._inductor.config
from torch import Tensor, nn

from lathe_bench.inputs import Arrays

WARM_UP_CALLS = 10
WARM_UP_SECONDS = 0.5  # As long as Lathe's, so that both meet the GPU at the same clocks.


@dataclass
class Outcome:
    outputs: list[Tensor]
    samples_ms: list[float]
    memory: dict[str, int] = field(default_factory=dict)


@dataclass
class Peers:
    """The peers of one cell. Each calls `take_turn` before it runs anything that is timed."""

    network: nn.Module
    is_cnn: bool
    inputs: Sequence[Arrays]
    device: str
    calls: int
    take_turn: Callable[[], None]

    @property
    def _on_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def _half(self) -> torch.dtype:
        return torch.float16 if self._on_gpu else torch.float32

    def eager(self, *, timed: bool) -> Outcome:
        """FP32. Its outputs are the reference, which is needed even if its time is not.

        Must be the last peer of its process, since it moves the network itself to the device.
        """
        self.take_turn()
        torch.backends.cudnn.benchmark = timed
        network = self.network.to(self.device)
        feeds = [self._feed(arrays, native=True) for arrays in self.inputs]
        samples = self._time(lambda: network(*feeds[0])) if timed else []
        return Outcome([network(*feed).cpu() for feed in feeds], samples)

    def amp(self) -> Outcome:
        self.take_turn()
        network = self._place(copy.deepcopy(self.network), torch.float32)
        feeds = [self._feed(arrays) for arrays in self.inputs]
        torch.backends.cudnn.benchmark = True
        # One context for all calls, so that the weights are cast once.
        with torch.autocast(self.device, enabled=self._on_gpu):
            samples = self._time(lambda: network(*feeds[0]))
            return Outcome([network(*feed).cpu() for feed in feeds], samples)

    def compiled(self, *, max_autotune: bool) -> Outcome:
        """Must be the first peer of its process, or the memory figures include the others'."""
        from torch._inductor.compile_fx import compile_fx

        network = self._place(fold_batch_norms(self.network).eval(), self._half)
        static = self._feed(self.inputs[0])
        outside_allocator: list[int] = []

        def begin() -> None:
            if not outside_allocator:
                self.take_turn()
                outside_allocator.append(self._used_outside_allocator())

        def inductor(graph: torch.fx.GraphModule, examples: list[Tensor]) -> Callable[..., Any]:
            # Inductor and cuDNN time their alternatives in the first run, not while compiling. So
            # all cells can compile at once, provided that each waits here before it runs.
            run: Any = compile_fx(graph, examples)

            def gated(*arguments: Tensor) -> Any:
                begin()
                return run(*arguments)

            return gated

        torch.backends.cudnn.benchmark = True
        torch._inductor.config.freezing = True
        if max_autotune:
            begin()  # This mode does time kernels while it compiles.
            model = torch.compile(network, dynamic=False, mode="max-autotune-no-cudagraphs")
        else:
            model = torch.compile(network, dynamic=False, backend=inductor)
        for _ in range(3):
            model(*static)
        if not outside_allocator:
            raise RuntimeError("torch.compile compiled nothing: is it disabled?")
        if not self._on_gpu:
            return self._measure(lambda: model(*static), static)
        outcome = self._replay(model, static)
        # What came before this turn cannot be told from other processes' memory. Outside the
        # allocator that is little but the context, which Lathe's figure leaves out too.
        outcome.memory["process"] -= outside_allocator[0]
        return outcome

    def _replay(self, model: Callable[..., Tensor], static: Sequence[Tensor]) -> Outcome:
        gc.collect()
        torch.cuda.reset_peak_memory_stats()
        model(*static)
        peak = torch.cuda.max_memory_allocated()
        # The capturing stream gets its own workspace. This one would be left over, and could keep
        # a large segment of the warm-up from being released.
        torch._C._cuda_clearCublasWorkspaces()
        torch.cuda.empty_cache()

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = model(*static)

        def replay() -> Tensor:
            graph.replay()
            return output

        outcome = self._measure(replay, static)
        gc.collect()
        torch.cuda.empty_cache()
        reserved = torch.cuda.memory_reserved()
        used = reserved + self._used_outside_allocator()
        outcome.memory = {"held": reserved, "peak_allocated": peak, "process": used}
        return outcome

    def _measure(self, call: Callable[[], Tensor], static: Sequence[Tensor]) -> Outcome:
        samples = self._time(call)
        outputs = []
        for arrays in self.inputs:
            for target, source in zip(static, self._feed(arrays), strict=True):
                target.copy_(source)
            outputs.append(call().to("cpu", copy=True))
        return Outcome(outputs, samples)

    def _used_outside_allocator(self) -> int:
        """Returns the used memory of the whole GPU, less what this process's allocator holds."""
        if not self._on_gpu:
            return 0
        torch.cuda.synchronize()
        free, total = torch.cuda.mem_get_info()
        return total - free - torch.cuda.memory_reserved()

    def _place(self, network: nn.Module, dtype: torch.dtype) -> nn.Module:
        """Converts on the host, so that the GPU never holds another form of the weights."""
        for parameter in network.to(dtype).parameters():
            if parameter.dim() == 4:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)
        return network.to(self.device)

    def _feed(self, arrays: Arrays, *, native: bool = False) -> list[Tensor]:
        tensors = [torch.from_numpy(array) for array in arrays.values()]
        if self.is_cnn and not native:
            tensors = [x.to(self._half, memory_format=torch.channels_last) for x in tensors]
        return [x.to(self.device, copy=True) for x in tensors]

    def _time(self, call: Callable[[], object]) -> list[float]:
        timer = _time_on_gpu if self._on_gpu else _time_on_cpu
        timer(call)  # May take seconds, most of them with the GPU idle.
        start, calls = time.monotonic(), 1
        while calls < min(WARM_UP_CALLS, self.calls) or time.monotonic() < start + WARM_UP_SECONDS:
            timer(call)
            calls += 1
        return [timer(call) for _ in range(self.calls)]


def fold_batch_norms(network: nn.Module) -> nn.Module:
    """Returns a copy. Networks without BatchNorm are spared torch.fx, which cannot trace all."""
    from torch.fx.experimental.optimization import fuse

    if any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules()):
        return fuse(network)
    return copy.deepcopy(network)


def _time_on_gpu(call: Callable[[], object]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # An event is created when first recorded, and looking up the stream takes microseconds:
    # neither belongs between the two marks.
    stream = torch.cuda.current_stream()
    end.record(stream)
    torch.cuda.synchronize()
    start.record(stream)
    call()
    end.record(stream)
    end.synchronize()
    return float(start.elapsed_time(end))


def _time_on_cpu(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3
