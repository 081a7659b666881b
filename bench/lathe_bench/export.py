"""Worker program: `export MODEL FOLDER` writes FOLDER/model.onnx, as a user of PyTorch would."""

import shutil
import sys
from pathlib import Path

import torch

from lathe_bench import inputs, networks
from lathe_bench.cells import Cell


def write_model(model: str, folder: Path, all_sizes: bool = False) -> None:
    """The batch is left open, and with `all_sizes` the length or the height and width too."""
    axes = {0: "batch"}
    if all_sizes:
        axes |= {2: "height", 3: "width"} if Cell(model, 2).is_cnn else {1: "length"}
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
        dynamic_shapes=tuple(axes for _ in example),
        dynamo=True,
    )
    partial.replace(folder)


if __name__ == "__main__":
    torch.set_num_threads(2)
    write_model(sys.argv[1], Path(sys.argv[2]))
