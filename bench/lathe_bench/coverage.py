"""Exports the zoo, optimizes each file with Lathe, and says where it ran."""

import argparse
import json
import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lathe_bench import processes
from lathe_bench.lathe_side import Launcher, all_on_gpu
from lathe_bench.processes import ROOT, Process

TRANSFORMERS = ("bert", "distilbert", "gpt2", "vit", "llama")
MODELS = (
    *(f"{family}-{attention}" for family in TRANSFORMERS for attention in ("sdpa", "eager")),
    *("convnext", "mobilenet_v3", "unet", "lraspp"),
)
EXPORTERS = ("dynamo", "ts")


@dataclass(frozen=True)
class Row:
    text: str
    passed: bool


def describe(report: dict[str, Any], device: str) -> Row:
    """On a GPU, a model passes if all our own CUDA candidates are valid and wholly on the GPU."""
    parts = [f"selected {report['selected']}"]
    verdicts = []
    for candidate in report["candidates"]:
        if candidate["device"] != device or (
            device == "cuda" and not candidate["name"].startswith("cuda-")
        ):
            continue
        facts = [f"{candidate['name']} {candidate['status']}"]
        if candidate.get("reason"):
            facts.append(f"({' '.join(candidate['reason'].split())[:300]})")
        outputs = [output for check in candidate["parity"] for output in check["outputs"]]
        errors = [float(each["relative_l2"]) for each in outputs if each.get("relative_l2")]
        if outputs:
            facts.append(f"L2 {max(errors, default=0):.1e}")
        passed = candidate["status"] == "valid"
        if passed and device == "cuda":
            passed = all_on_gpu({**report, "selected": candidate["name"]})
            facts.append("all on GPU" if passed else "PARTLY ON CPU")
            facts.append(f"{len(candidate['placements'])} launches")
        verdicts.append(passed or (candidate["status"] == "unavailable" and device == "cpu"))
        parts.append(" ".join(facts))
    return Row(" | ".join(parts), bool(verdicts) and all(verdicts))


def refusals(log: str) -> str:
    """With no valid plan, the message lists each candidate's reason."""
    lines = log.rpartition("plan is valid:\n")[2].splitlines() if "plan is valid:" in log else []
    return " | ".join(line.strip()[:300] for line in lines if line.startswith("  "))


@dataclass(frozen=True)
class Coverage:
    work: Path
    device: str
    timeout: float
    lathe_options: list[str]

    def export(self, model: str) -> str | None:
        """Returns why an exporter failed, if one did."""
        if all((self.work / f"{model}-{exporter}.onnx").exists() for exporter in EXPORTERS):
            return None
        log = self.work / "logs" / f"{model}.log"
        return processes.python("export_zoo", [model, self.work], log).finish(self.timeout)

    def optimize(self, lathe: Path, model: str, exporter: str) -> Row:
        name = f"{model}-{exporter}"
        file, bundle = self.work / f"{name}.onnx", self.work / "bundles" / name
        if not file.exists():
            return Row("not exported", passed=False)
        command: list[str | Path] = [lathe, "optimize", file, "--out", bundle, "--verbose"]
        command += ["--input", self.work / f"{model}.npz", "--device", self.device]
        command += ["--budget", "0", "--no-records", *self.lathe_options]
        process = Process(command, self.work / "logs" / f"{name}.log")
        if failure := process.finish(self.timeout):
            return Row(refusals(process.log.read_text(errors="replace")) or failure, passed=False)
        report = json.loads((bundle / "report.json").read_text(encoding="utf-8"))
        return describe(report, self.device)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/coverage", description=__doc__)
    add = parser.add_argument
    add("--models", default="", help=f"starts of names, with commas: {', '.join(MODELS)}")
    add("--device", choices=("cuda", "cpu"), default="cuda")
    add("--work", type=Path, default=ROOT / "build/coverage", help="models, bundles and logs")
    add("--export-only", action="store_true", help="write the models and inputs, and stop")
    add("--jobs", type=int, default=os.cpu_count() or 1, help="processes at a time")
    add("--timeout", type=float, default=300, help="seconds for each process")
    add("--lathe-options", type=shlex.split, default=[], help="more for `lathe optimize`")
    options = parser.parse_args(arguments)
    starts = options.models.split(",")
    for start in starts:
        if not any(model.startswith(start) for model in MODELS):
            parser.error(f"no model's name starts with '{start}'")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    options.models = [model for model in MODELS if model.startswith(tuple(starts))]
    return options


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    coverage = Coverage(options.work, options.device, options.timeout, options.lathe_options)
    options.work.mkdir(parents=True, exist_ok=True)
    pool = ThreadPoolExecutor(options.jobs)
    passed = True
    try:
        failures = pool.map(coverage.export, options.models)
        for model, failure in zip(options.models, failures, strict=True):
            processes.say(f"{model}: {failure or 'exported'}")
            passed &= failure is None
        if not options.export_only:
            lathe = Launcher.find().lathe
            files = [(model, exporter) for model in options.models for exporter in EXPORTERS]
            rows = pool.map(lambda file: coverage.optimize(lathe, *file), files)
            for file, row in zip(files, rows, strict=True):
                print(
                    f"{'ok' if row.passed else 'FAIL':5}{'-'.join(file):25}{row.text}", flush=True
                )
                passed &= row.passed
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        processes.kill_all()
    return 0 if passed else 1
