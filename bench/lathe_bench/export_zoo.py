"""Worker program: `export_zoo MODEL FOLDER` writes MODEL.npz and MODEL-{ts,dynamo}.onnx."""

import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lathe_bench import networks, zoo


def export(model: str, network: torch.nn.Module, file: Path, dynamo: bool) -> None:
    # Not the sample's sizes, so that a size that the exporter fixed is noticed.
    example = zoo.sample(model, batch=2, tokens=19)
    axes = {0: "batch", 1: "sequence"} if "input_ids" in example else {0: "batch"}
    options: dict[str, Any] = (
        {"dynamic_shapes": tuple(axes for _ in example), "external_data": False}
        if dynamo
        else {"dynamic_axes": dict.fromkeys([*example, networks.OUTPUT], axes)}
    )
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        partial = Path(scratch) / file.name
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, example.values())),
            partial,
            input_names=list(example),
            output_names=[networks.OUTPUT],
            dynamo=dynamo,
            **options,
        )
        partial.replace(file)


def main(model: str, folder: Path) -> int:
    arrays: dict[str, Any] = zoo.sample(model, batch=3, tokens=45)
    np.savez(folder / f"{model}.npz", **arrays)
    network = zoo.build(model)
    status = 0
    for exporter in ("ts", "dynamo"):
        try:
            export(model, network, folder / f"{model}-{exporter}.onnx", exporter == "dynamo")
        except Exception:  # One exporter may work where the other does not.
            traceback.print_exc()
            status = 1
    return status


if __name__ == "__main__":
    torch.set_num_threads(1)
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
