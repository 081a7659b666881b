"""Compares Lathe's INT8 on the CPU with ONNX Runtime's FP32, and with its Python quantizer."""

import argparse
import json
import os
import subprocess
from pathlib import Path

import numpy as np

from lathe_bench import int8_table, ort_quantizer, pretrained
from lathe_bench.inputs import Arrays

_ROOT = Path(__file__).resolve().parents[2]


def _calls(folder: Path) -> list[Arrays]:
    return [dict(np.load(file)) for file in sorted(folder.glob("*.npz"))]


def _lathe(*arguments: object) -> None:
    subprocess.run([_ROOT / "lathe", *map(str, arguments)], check=True, stdout=2)


def _contenders(name: str, folder: Path, max_error: float, *, optimize: bool) -> dict[str, Path]:
    model, calibration = folder / "model.onnx", folder / "calibration"
    common = [model, "--calibration", calibration, "--max-error", max_error]
    validation = folder / "validation"
    _lathe("quantize", *common, "--validation", validation, "--out", folder / "int8.onnx")
    ours = {int8_table.BASELINE: model, "lathe quantize": folder / "int8.onnx"}
    if optimize:
        _lathe(
            *("optimize", *common, "--allow", "int8", "--device", "cpu", "--budget", "5s"),
            *("--input", validation / "000.npz", "--out", folder / "bundle"),
        )
        selected = json.loads((folder / "bundle/report.json").read_text())["selected"]
        ours[f"lathe optimize ({selected})"] = folder / "bundle"
    peers = ort_quantizer.quantize(
        model, _calls(calibration), folder / "peers", static=name == "resnet50"
    )
    return ours | {int8_table.PEER + variant: file for variant, file in peers.items()}


def _race(name: str, folder: Path, contenders: dict[str, Path], rounds: int) -> str:
    before = os.getloadavg()[0]
    out = folder / "race"
    out.mkdir(exist_ok=True)
    java = [_ROOT / "scripts/java", _ROOT / "bench/Interleave.java", folder / "test", out]
    subprocess.run([*java, str(rounds), *contenders.values()], check=True)
    results = [dict(np.load(out / f"{i}.npz")) for i in range(len(contenders))]
    return "\n\n".join(
        [
            f"{name}: {len(results[0]['rows'])} test samples, {rounds} rounds on {os.cpu_count()} "
            f"cores, load {before:.1f} before and {os.getloadavg()[0]:.1f} after",
            int8_table.report(name, dict(zip(contenders, results, strict=True))),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    pretrained.add_options(parser)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--max-error", type=float, default=0.1)
    parser.add_argument("--race-only", action="store_true", help="time the last run's plans again")
    parser.add_argument("--no-optimize", action="store_true", help="race no optimized bundle")
    options = parser.parse_args()
    for name in options.models:
        folder = pretrained.folder_of(name, options.work)
        index = folder / "contenders.json"
        if not (options.race_only and index.exists()):
            made = _contenders(name, folder, options.max_error, optimize=not options.no_optimize)
            index.write_text(json.dumps(made, default=str))
        contenders = {label: Path(file) for label, file in json.loads(index.read_text()).items()}
        print(_race(name, folder, contenders, options.rounds), end="\n\n", flush=True)
