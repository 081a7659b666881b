"""Worker program: runs the peers of one cell, as the JSON in its one argument says.

It prepares what it can, creates the file `ready`, and waits for a line on standard input. Then
each peer writes y1.npz, y2.npz and, last, result.json into a folder of its name. The first failure
ends the process, since it may have spoilt the CUDA context.
"""

import functools
import gc
import json
import os
import platform
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lathe_bench import floor, inputs, networks
from lathe_bench.cells import Cell
from lathe_bench.peers import Outcome, Peers


def describe(device: str) -> dict[str, str]:
    versions = {"PyTorch": str(torch.__version__)}
    if device != "cuda":
        return {"device": f"CPU ({platform.machine()}, {os.cpu_count()} cores)", **versions}
    return {
        "device": torch.cuda.get_device_name(),
        **versions,
        "CUDA": str(torch.version.cuda),
        # torch.backends.cudnn.version() raises if an older cuDNN than the wheel's was loaded.
        "PyTorch's cuDNN": ".".join(map(str, torch._C._cudnn.getRuntimeVersion())),
    }


def load_libraries() -> None:
    """Creates the context and loads cuDNN and cuBLAS, which would take seconds of the turn."""
    for dtype in (torch.float16, torch.float32):
        x = torch.ones((8, 8, 8, 8), dtype=dtype, device="cuda")
        torch.nn.functional.conv2d(x, x)
        torch.nn.functional.linear(x[0, 0], x[0, 0], x[0, 0, 0])
    torch.cuda.synchronize()
    torch._C._cuda_clearCublasWorkspaces()


def work(job: dict[str, Any]) -> None:
    cell, folder, device = Cell(job["model"], job["batch"]), Path(job["folder"]), job["device"]
    if device == "cuda":
        if not torch.cuda.is_available():
            raise SystemExit("PyTorch finds no GPU; --device cpu tries the benchmark without one")
        torch.set_num_threads(2)  # All cells prepare at once.
        load_libraries()
        torch.cuda.empty_cache()
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False

    @functools.cache
    def take_turn() -> None:
        if device == "cuda":
            torch.cuda.synchronize()
        # The compiler leaves millions of objects, which each later collection would walk.
        gc.collect()
        gc.freeze()
        (folder / "ready").touch()
        if not sys.stdin.readline():
            raise SystemExit("the benchmark has ended")

    feeds = [inputs.read(Path(file)) for file in job["inputs"]]
    network = networks.build(cell.model)
    sample = [torch.from_numpy(array[:1]) for array in feeds[0].values()]
    floor_ms = floor.layer_floor_ms(network, sample, cell.batch)
    peers = Peers(network, cell.is_cnn, feeds, device, job["calls"], take_turn)
    steps: dict[str, Callable[[], Outcome]] = {
        "compiled": functools.partial(peers.compiled, max_autotune=False),
        "max-autotune": functools.partial(peers.compiled, max_autotune=True),
        "eager": functools.partial(peers.eager, timed=True),
        "reference": functools.partial(peers.eager, timed=False),
        "amp": peers.amp,
    }
    for step in job["steps"]:
        with torch.no_grad():
            outcome = steps[step]()
        print(f"{time.strftime('%X')} {step} is done", flush=True)
        (folder / step).mkdir()
        for index, output in enumerate(outcome.outputs, 1):
            arrays: dict[str, Any] = {networks.OUTPUT: output.float().numpy()}
            np.savez(folder / step / f"y{index}.npz", **arrays)
        result = {
            "samples_ms": outcome.samples_ms,
            "memory": outcome.memory,
            "floor_ms": floor_ms,
            "environment": describe(device),
        }
        (folder / step / "partial").write_text(json.dumps(result))
        (folder / step / "partial").replace(folder / step / "result.json")


if __name__ == "__main__":
    work(json.loads(sys.argv[1]))
    os._exit(0)  # PyTorch's orderly exit takes seconds, during which the next cell would wait.
