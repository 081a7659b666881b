"""Compares Lathe's INT8 on the CPU with ONNX Runtime's FP32, and with its Python quantizer."""

import argparse
import json
import os
import subprocess
from pathlib import Path

import numpy as np

from lathe_bench import ort_quantizer, pretrained
from lathe_bench.inputs import Arrays

_ROOT = Path(__file__).resolve().parents[2]
_BASELINE = "ONNX Runtime FP32"


def _calls(folder: Path) -> list[Arrays]:
    return [dict(np.load(file)) for file in sorted(folder.glob("*.npz"))]


def _lathe(*arguments: object) -> None:
    subprocess.run([_ROOT / "lathe", *map(str, arguments)], check=True, stdout=2)


def _contenders(name: str, folder: Path, max_error: float) -> dict[str, Path]:
    model, calibration = folder / "model.onnx", folder / "calibration"
    common = [model, "--calibration", calibration, "--max-error", max_error]
    validation = folder / "validation"
    _lathe("quantize", *common, "--validation", validation, "--out", folder / "int8.onnx")
    _lathe(
        *("optimize", *common, "--allow", "int8", "--device", "cpu", "--budget", "5s"),
        *("--input", validation / "000.npz", "--out", folder / "bundle"),
    )
    selected = json.loads((folder / "bundle/report.json").read_text())["selected"]
    peers = ort_quantizer.quantize(
        model, _calls(calibration), folder / "peers", static=name == "resnet50"
    )
    return {
        _BASELINE: model,
        "lathe quantize": folder / "int8.onnx",
        f"lathe optimize ({selected})": folder / "bundle",
    } | {f"Python quantizer, {variant}": file for variant, file in peers.items()}


def _speedup(base: Arrays, own: Arrays, clock: str) -> str:
    """The median of paired rounds, with a bootstrap's 95% interval."""
    ratios = base[clock] / own[clock]
    if np.isnan(ratios).any():
        return "-"
    draws = np.random.default_rng(0).choice(ratios, (2000, len(ratios)))
    low, high = np.percentile(np.median(draws, axis=1), [2.5, 97.5])
    return f"{np.median(ratios):.2f} ({low:.2f}-{high:.2f})"


def _row(name: str, base: Arrays, own: Arrays, *, classifies: bool) -> str:
    want, got = base["rows"].astype(np.float64), own["rows"].astype(np.float64)
    norms = np.linalg.norm(want, axis=1)
    cosines = (want * got).sum(axis=1) / norms / np.linalg.norm(got, axis=1)
    cells = [
        name,
        f"{np.median(own['millis']):.1f}",
        _speedup(base, own, "millis"),
        _speedup(base, own, "solo"),
        f"{cosines.mean():.4f}",
        f"{cosines.min():.4f}",
        f"{(np.linalg.norm(got - want, axis=1) / norms).mean():.3f}",
        f"{(want.argmax(axis=1) == got.argmax(axis=1)).mean():.0%}" if classifies else "-",
    ]
    return "| " + " | ".join(cells) + " |"


def _race(name: str, folder: Path, contenders: dict[str, Path], rounds: int) -> str:
    before = os.getloadavg()[0]
    out = folder / "race"
    out.mkdir(exist_ok=True)
    java = [_ROOT / "scripts/java", _ROOT / "bench/Interleave.java", folder / "test", out]
    subprocess.run([*java, str(rounds), *contenders.values()], check=True)
    results = [dict(np.load(out / f"{i}.npz")) for i in range(len(contenders))]
    return "\n".join(
        [
            f"{name}: {len(results[0]['rows'])} test samples, {rounds} rounds on {os.cpu_count()} "
            f"cores, load {before:.1f} before and {os.getloadavg()[0]:.1f} after\n",
            "| plan | ms | speed-up | on one thread | mean cosine | worst cosine "
            "| mean rel. L2 | same top-1 |",
            "| --- | --: | --: | --: | --: | --: | --: | --: |",
            *(
                _row(label, results[0], own, classifies=name == "resnet50")
                for label, own in zip(contenders, results, strict=True)
            ),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(pretrained.MODELS)
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    parser.add_argument("--work", type=Path, default=Path("build/int8"))
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--max-error", type=float, default=0.1)
    parser.add_argument("--race-only", action="store_true", help="time the last run's plans again")
    options = parser.parse_args()
    for name in options.models:
        folder = options.work.resolve() / name
        index = folder / "contenders.json"
        if not folder.exists():
            pretrained.export(name, folder)
        if not options.race_only:
            index.write_text(json.dumps(_contenders(name, folder, options.max_error), default=str))
        contenders = {label: Path(file) for label, file in json.loads(index.read_text()).items()}
        print(_race(name, folder, contenders, options.rounds), end="\n\n", flush=True)
