"""The command line."""

import argparse
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from lathe_bench import cells
from lathe_bench.cells import Cell
from lathe_bench.processes import ROOT
from lathe_bench.results import PEERS

MINIMUM_CALLS = 40


@dataclass(frozen=True)
class Settings:
    cells: list[Cell]
    device: str
    peers: list[str]
    max_autotune: bool
    lathe: bool
    lathe_options: list[str]
    switch_off: bool
    fp8: list[Cell]
    hold: Path | None
    calls: int
    work: Path
    out: Path
    combine: list[Path]
    export_only: bool
    jobs: int
    timeout: float


def parse(arguments: list[str]) -> Settings:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Runs Lathe and its PyTorch peers side by side and prints the table. Results "
        "of earlier runs in the work folder fill in what this run leaves out.",
    )
    add = parser.add_argument
    add(
        "--cells",
        default="all",
        metavar="LIST",
        help="such as resnet50:128,vgg16,cnn:1; the names are " + ", ".join(cells.NAMES),
    )
    add("--device", choices=("cuda", "cpu"), default="cuda", help="cpu is only for trying it out")
    add("--peers", default=",".join(PEERS), metavar="LIST", help="of %(default)s; or none")
    add("--max-autotune", action="store_true", help="take the better of both modes (slow)")
    add("--no-lathe", action="store_true", help="run only the peers")
    add("--lathe-options", default="", metavar="TEXT", help="more options for lathe optimize")
    add("--switch-off", action="store_true", help="also time Lathe without each optimization")
    add("--fp8", nargs="?", const="", metavar="LIST", help="also time (these) with --allow fp8")
    add("--hold", type=Path, metavar="FILE", help="prepare, but time nothing until FILE exists")
    add("--calls", type=int, help="timed calls (50; 3 on the CPU)")
    add("--work", type=Path, default=ROOT / "build/bench", help="models, bundles, logs, results")
    add("--out", type=Path, help="where results.json, results.md and logs.tar.gz go (WORK/out)")
    add("--combine", type=Path, action="append", default=[], metavar="JSON", help="add results")
    add("--export-only", action="store_true", help="write the ONNX files and inputs, and stop")
    add("--jobs", type=int, default=os.cpu_count() or 1, help="exports and compilations at once")
    add("--timeout", type=float, default=300, help="seconds for any one step (%(default)s)")
    given = parser.parse_args(arguments)

    try:
        chosen, lathe_options = cells.choose(given.cells), shlex.split(given.lathe_options)
        fp8 = [] if given.fp8 is None else cells.choose(given.fp8 or given.cells)
    except ValueError as error:
        parser.error(str(error))
    peers = [] if given.peers == "none" else [name.strip() for name in given.peers.split(",")]
    if not set(peers) <= set(PEERS):
        parser.error(f"--peers takes none, or some of {','.join(PEERS)}")
    if given.max_autotune and "compiled" not in peers:
        parser.error("--max-autotune needs the compiled peer")
    if absent := [cell.name for cell in fp8 if cell not in chosen]:
        parser.error(f"--fp8 names cells that --cells does not: {', '.join(absent)}")
    if (given.switch_off or fp8) and (given.no_lathe or given.device != "cuda"):
        parser.error(f"{'--fp8' if fp8 else '--switch-off'} needs Lathe on the GPU")
    usual, least = (50, MINIMUM_CALLS) if given.device == "cuda" else (3, 1)
    calls = usual if given.calls is None else given.calls
    if calls < least:
        parser.error(f"--calls must be at least {least}")
    if given.jobs < 1:
        parser.error("--jobs must be at least 1")
    return Settings(
        cells=chosen,
        device=given.device,
        peers=peers,
        max_autotune=given.max_autotune,
        lathe=not given.no_lathe,
        lathe_options=lathe_options,
        switch_off=given.switch_off,
        fp8=fp8,
        hold=given.hold,
        calls=calls,
        work=given.work.resolve(),
        out=(given.out or given.work / "out").resolve(),
        combine=given.combine,
        export_only=given.export_only,
        jobs=given.jobs,
        timeout=given.timeout,
    )
