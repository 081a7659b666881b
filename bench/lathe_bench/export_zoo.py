"""Worker program: `export_zoo FOLDER JOBS NAME...` writes each NAME.onnx, and calls for it."""

import multiprocessing
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lathe_bench import networks
from lathe_bench.architectures import ARCHITECTURES
from lathe_bench.zoo import Architecture


def export(architecture: Architecture, file: Path, exporter: str) -> None:
    """Writes the model, and beside it two calls, of different sizes if it has open ones."""
    call: dict[str, Any] = architecture.sample(3 if architecture.open_sizes else 1, 45)
    # Not the call's sizes, so that a size that the exporter fixed is noticed.
    example: dict[str, Any] = architecture.sample(2, 19) if architecture.open_sizes else call
    np.savez(file.with_suffix(".sample.npz"), **call)
    np.savez(file.with_suffix(".other.npz"), **example)
    axes = {
        name: {0: "batch", 1: "sequence"}
        if array.shape[1:] != call[name].shape[1:]
        else {0: "batch"}
        for name, array in example.items()
    }
    options: dict[str, Any] = {"dynamo": exporter == "dynamo", "external_data": False}
    if architecture.open_sizes and exporter == "dynamo":
        options["dynamic_shapes"] = (tuple(axes.values()),)
    elif architecture.open_sizes:
        options["dynamic_axes"] = axes
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        partial = Path(scratch) / file.name
        torch.onnx.export(
            architecture.build(),
            tuple(map(torch.from_numpy, example.values())),
            partial,
            input_names=list(example),
            output_names=[networks.OUTPUT],
            verbose=False,
            **options,
        )
        partial.replace(file)


def _export(file: Path) -> bool:
    architecture = ARCHITECTURES[file.stem]
    try:
        export(architecture, file, architecture.exporter)
    except Exception:  # The others are still exported.
        print(f"{file.stem} is not exported: {traceback.format_exc()}", flush=True)
        return False
    return True


def main(folder: Path, jobs: int, names: list[str]) -> int:
    torch.set_num_threads(1)
    # Importing takes longer than most exports, so it is done once, before the fork.
    for module in ("onnxscript", "timm", "torch._dynamo", "transformers.modeling_utils"):
        __import__(module)
    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        done = pool.map(_export, [folder / f"{name}.onnx" for name in names], chunksize=1)
    return 0 if all(done) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
