"""Exports small instances of many architectures, and counts those that run wholly on the GPU.

That needs no GPU. With --compare, each is also run on the GPU and held to the oracle.
"""

import argparse
import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lathe_bench import processes
from lathe_bench.lathe_side import Launcher
from lathe_bench.processes import ROOT, Process

CHECK = "io.lathe.internal.cuda.bench.CoverageCheck"
# One architecture in so many may fall back.
SPARE = 20


@dataclass(frozen=True)
class Row:
    """What the check says of one model. The fields are those of its JSON."""

    name: str
    steps: int = 0
    fallback: list[dict[str, str]] = field(default_factory=list)
    verdicts: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None

    @property
    def whole(self) -> bool:
        return not self.error and not self.fallback

    @property
    def agrees(self) -> bool:
        return any(not verdict.get("failure") for verdict in self.verdicts)

    def describe(self) -> str:
        if self.error:
            return f"{self.name:22}FAILED {' '.join(self.error.split())[:400]}"
        facts = [f"{self.steps} steps"]
        if self.fallback:
            counts = Counter(node["op"] for node in self.fallback)
            facts.append("ON THE CPU: " + ", ".join(f"{n} {op}" for op, n in counts.items()))
        for verdict in self.verdicts:
            failure = verdict.get("failure")
            outcome = f"DISAGREES: {failure}" if failure else f"L2 {verdict['relative_l2']:.1e}"
            facts.append(f"{verdict['provider']} {outcome}")
        return f"{self.name:22}{' | '.join(facts)}"


def read_rows(log: str) -> list[Row]:
    return [Row(**json.loads(line)) for line in log.splitlines() if line.startswith('{"')]


def summarize(rows: list[Row], compared: bool) -> tuple[str, bool]:
    """Returns the counts, and whether they meet the goal."""
    whole = sum(row.whole for row in rows)
    text = f"{whole} of {len(rows)} lower wholly to the GPU"
    passed = len(rows) - whole <= len(rows) // SPARE and not any(row.error for row in rows)
    if compared:
        agreeing = sum(row.agrees for row in rows)
        rescued = sum(row.agrees and len(row.verdicts) > 1 for row in rows)
        text += f", and {agreeing} agree with the oracle, {rescued} of them only in TF32"
        passed &= agreeing == len(rows)
    return text, passed


def _check(java: Path, names: list[str], options: argparse.Namespace) -> list[Row]:
    """Checks models in one process, and goes on in another after the one that ends it."""
    rows: list[Row] = []
    while rest := names[len(rows) :]:
        command: list[str | Path] = [java, CHECK, options.mode]
        process = Process([*command, options.work, *rest], options.work / f"logs/{rest[0]}.log")
        failure = process.finish(options.timeout)
        rows += read_rows(process.log.read_text(errors="replace"))
        if len(rows) < len(names):
            rows.append(Row(names[len(rows)], error=failure or "no result"))
    return rows


def _export(options: argparse.Namespace) -> None:
    missing = [name for name in options.models if not (options.work / f"{name}.onnx").exists()]
    if missing:
        processes.say(f"exporting {len(missing)} models")
        log = options.work / "logs/export.log"
        export = processes.python("export_zoo", [options.work, str(options.jobs), *missing], log)
        if failure := export.finish(options.timeout):
            processes.say(f"some exports failed, see {log}: {failure}")


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/coverage", description=__doc__)
    add = parser.add_argument
    parser.set_defaults(mode="lower")
    for mode, text in (
        ("compare", "also run each model on the GPU, untuned"),
        ("build", "compare whole candidates, also at other sizes, which takes longer"),
    ):
        add(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
    add("--models", default="", help="starts of names, with commas")
    add("--work", type=Path, default=ROOT / "build/coverage", help="models, logs and results.json")
    add("--export-only", action="store_true", help="write the models and inputs, and stop")
    add("--jobs", type=int, default=os.cpu_count() or 1, help="processes at a time")
    add("--timeout", type=float, default=900, help="seconds for each process")
    options = parser.parse_args(arguments)
    from lathe_bench.architectures import ARCHITECTURES  # Takes seconds, as it needs PyTorch.

    starts = options.models.split(",")
    for start in starts:
        if not any(name.startswith(start) for name in ARCHITECTURES):
            parser.error(f"'{start}' starts none of {', '.join(ARCHITECTURES)}")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    options.models = [name for name in ARCHITECTURES if name.startswith(tuple(starts))]
    options.work = options.work.resolve()
    return options


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    names = options.models
    shares = min(options.jobs, len(names))
    pool = ThreadPoolExecutor(shares)
    try:
        _export(options)
        if options.export_only:
            return 0 if all((options.work / f"{name}.onnx").exists() for name in names) else 1
        java = Launcher.find().java
        parts = pool.map(lambda i: _check(java, names[i::shares], options), range(shares))
        rows = sorted((row for part in parts for row in part), key=lambda r: names.index(r.name))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        processes.kill_all()
    results = options.work / "results.json"
    results.write_text(json.dumps([vars(row) for row in rows], indent=1), encoding="utf-8")
    text, passed = summarize(rows, options.mode != "lower")
    print(*(row.describe() for row in rows), sep="\n")
    print(f"\n{text}; {results} has each node's reason")
    return 0 if passed else 1
