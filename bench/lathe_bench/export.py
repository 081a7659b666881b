"""Worker program: `export MODEL FOLDER` writes FOLDER/model.onnx, as a user of PyTorch would."""

import shutil
import sys
from pathlib import Path

import torch

from lathe_bench import inputs, networks
from lathe_bench.cells import Cell


def export(model: str, folder: Path) -> None:
    # The exporter would take a batch of 1 for a constant.
    example = inputs.make(Cell(model, 2), seed=0)
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    torch.onnx.export(
        networks.build(model),
        tuple(map(torch.from_numpy, example.values())),
        partial / "model.onnx",
        input_names=list(example),
        output_names=[networks.OUTPUT],
        dynamic_shapes=tuple({0: "batch"} for _ in example),
        dynamo=True,
    )
    partial.replace(folder)


if __name__ == "__main__":
    torch.set_num_threads(2)
    export(sys.argv[1], Path(sys.argv[2]))
