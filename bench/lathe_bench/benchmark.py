"""One run: everything is prepared in parallel, and then timed strictly one at a time."""

import hashlib
import importlib.metadata
import shutil
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lathe_bench import inputs, parity, processes, table
from lathe_bench.cells import Cell
from lathe_bench.lathe_side import LatheSide, Launcher, driver_version
from lathe_bench.peer_side import PeerSide
from lathe_bench.processes import Process
from lathe_bench.results import LATHE, LATHE_FP8, Measurement, Results
from lathe_bench.settings import Settings

# The slowest to export and compile, in order. They start first, so that none is left to run alone.
_SLOWEST = (
    "deberta_v3_base",
    "swin_t",
    "qwen3_8",
    "modernbert_12",
    "roberta_base",
    "densenet121",
    "efficientnet_b0",
    "bert_base",
    "resnet101",
    "mobilenet_v3_large",
    "convnext_tiny",
    "regnet_y_800mf",
    "vit_b_16",
    "mobilenet_v2",
    "resnet50",
    "minilm_l6",
)


@dataclass
class Task:
    """A process of the parallel phase. It is done when it has ended, or is idle."""

    name: str
    start: Callable[[], Process]
    idle: Callable[[], bool] = bool


def _rank(model: str) -> int:
    return _SLOWEST.index(model) if model in _SLOWEST else len(_SLOWEST)


class Benchmark:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._started = time.monotonic()
        self._run = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        self._launcher = Launcher.find()
        self._suite = settings.work / f"suite-{_recipe()}"
        self._prepared: dict[str, Process] = {}
        self.scratch = settings.work / "last-run"
        self.results = Results({self._run: {}})

    def export(self) -> bool:
        """Writes the models and inputs and nothing else. Returns whether all are there."""
        self._write_inputs()
        self._prepare(self._exports())
        self._say(f"the models and inputs are in {self._suite}")
        return all(self._model(cell).exists() for cell in self._settings.cells)

    def run(self, save: Callable[[], object]) -> None:
        settings = self._settings
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._write_inputs()
        sides = [
            PeerSide(cell, inputs.write(cell, self._suite), self._folder(cell), settings, self._run)
            for cell in settings.cells
        ]
        tasks = [
            Task(side.cell.name, side.prepare, partial(getattr, side, "ready"))
            for side in sorted(sides, key=lambda side: _rank(side.cell.model))
        ]
        if settings.lathe:
            # Building or unpacking Lathe is no part of the time to optimize.
            build = partial(Process, [self._launcher.java, "-version"], self.scratch / "build.log")
            # Exports are shorter than compilations, so they fill the gaps at the end.
            tasks = [Task("build", build), *tasks, *self._exports()]
        self._prepare(tasks)
        self._hold()

        ours = {"Lathe": self._launcher.revision} if settings.lathe else {}
        if settings.device == "cuda":
            ours["driver"] = driver_version() or "unknown"
        for side in sides:
            self._say(f"{side.cell.name}: peers")
            side.take_turn(self._prepared[side.cell.name])
            self.results.runs[self._run] |= {**side.environment, **ours}
            if side.floor_ms is not None:
                self.results.floors_ms[side.cell.name] = side.floor_ms
            for name, measurement in side.measurements():
                self._record(side.cell, name, measurement)
            save()
            if settings.lathe:
                self._say(f"{side.cell.name}: Lathe")
                self._record(side.cell, LATHE, self._measure_lathe(side))
                save()

        # These come last, so that a run that is cut short has the headline's cells.
        for side in sides:
            if side.cell in settings.fp8:
                self._say(f"{side.cell.name}: Lathe in FP8")
                self._record(side.cell, LATHE_FP8, self._measure_lathe(side, LATHE_FP8))
                save()
        for side in sides if settings.switch_off else []:
            measurement = self.results.cells[side.cell.name][LATHE]
            if not measurement.failure:
                self._lathe(side).switch_off(measurement)
                self._say(f"{side.cell.name}: {table.switch_summary(measurement)}")
                save()

    def _write_inputs(self) -> None:
        # Cells of one shape share their files.
        distinct = {cell.shape: cell for cell in self._settings.cells}
        with ThreadPoolExecutor(self._settings.jobs) as pool:
            list(pool.map(partial(inputs.write, folder=self._suite), distinct.values()))

    def _hold(self) -> None:
        file = self._settings.hold
        if file is not None and not file.exists():
            self._say(f"waiting for {file}")
            while not file.exists():
                time.sleep(0.1)

    def _measure_lathe(self, peers: PeerSide, name: str = LATHE) -> Measurement:
        cell = peers.cell
        for task in ("build", f"export {cell.model}"):
            if task in self._prepared and (failure := self._prepared[task].finish(0)):
                return Measurement(self._run, failure=f"{task}: {failure}")
        try:
            reference = peers.reference()
        except parity.ParityError as error:
            return Measurement(self._run, failure=str(error))
        return self._lathe(peers, name).measure(self._run, reference)

    def _lathe(self, peers: PeerSide, name: str = LATHE) -> LatheSide:
        cell, fp8 = peers.cell, name == LATHE_FP8
        model, folder = self._model(cell), self._folder(cell) / name
        return LatheSide(cell, model, peers.inputs, folder, self._settings, self._launcher, fp8)

    def _exports(self) -> list[Task]:
        files = {cell.model: self._model(cell) for cell in self._settings.cells}
        return [
            Task(
                f"export {model}",
                partial(
                    processes.python,
                    "export",
                    [model, file.parent],
                    self.scratch / f"export-{model}.log",
                    {"CUDA_VISIBLE_DEVICES": ""},
                ),
            )
            for model, file in sorted(files.items(), key=lambda item: _rank(item[0]))
            if not file.exists()
        ]

    def _prepare(self, tasks: list[Task]) -> None:
        """Returns when no task is busy, so that nothing disturbs the timings."""
        if tasks:
            self._say(f"preparing {', '.join(task.name for task in tasks)}")
        waiting = deque(tasks)
        busy: list[Task] = []
        while waiting or busy:
            while waiting and len(busy) < self._settings.jobs:
                task = waiting.popleft()
                self._prepared[task.name] = task.start()
                busy.append(task)
            time.sleep(0.1)
            busy = [task for task in busy if not self._settle(task)]

    def _settle(self, task: Task) -> bool:
        process = self._prepared[task.name]
        if task.idle():
            failure = None
        elif process.running and time.monotonic() < process.started + self._settings.timeout:
            return False
        else:
            failure = process.finish(0)
        self._say(f"{task.name} FAILED: {failure}" if failure else f"{task.name} is ready")
        return True

    def _record(self, cell: Cell, name: str, measurement: Measurement) -> None:
        self.results.cells.setdefault(cell.name, {})[name] = measurement
        if cudnn := measurement.configuration.get("cudnn"):
            self.results.runs[self._run]["Lathe's cuDNN"] = cudnn
        self._say(f"  {table.summary(name, measurement)}")

    def _model(self, cell: Cell) -> Path:
        return self._suite / cell.model / "model.onnx"

    def _folder(self, cell: Cell) -> Path:
        return self.scratch / f"{cell.model}-{cell.batch}"

    def _say(self, text: str) -> None:
        processes.say(f"[{time.monotonic() - self._started:4.0f} s] {text}")


def _recipe() -> str:
    """Names all that the exported files depend on, so that stale ones are never used."""
    digest = hashlib.sha256()
    for source in ("cells.py", "inputs.py", "networks.py", "handwritten.py", "export.py"):
        digest.update(Path(__file__).with_name(source).read_bytes())
    for package in ("numpy", "torch", "torchvision", "transformers", "onnxscript"):
        for found in importlib.metadata.distributions(name=package):
            digest.update(found.version.encode())
    return digest.hexdigest()[:12]
