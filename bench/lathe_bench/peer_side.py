"""Drives the worker processes that run one cell's peers."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lathe_bench import parity, processes
from lathe_bench.cells import Cell
from lathe_bench.inputs import Arrays
from lathe_bench.processes import Process
from lathe_bench.results import Measurement
from lathe_bench.settings import Settings


@dataclass
class PeerSide:
    cell: Cell
    inputs: list[Path]
    folder: Path
    settings: Settings
    run: str
    environment: dict[str, str] = field(default_factory=dict)
    floor_ms: float | None = None
    _failures: dict[str, str] = field(default_factory=dict)

    @property
    def _reference_step(self) -> str:
        return "eager" if "eager" in self.settings.peers else "reference"

    @property
    def _steps(self) -> list[str]:
        # Compiled is first because its memory is measured.
        timed = [peer for peer in ("compiled", "amp") if peer in self.settings.peers]
        return [*timed, self._reference_step]

    @property
    def ready(self) -> bool:
        """Whether the first worker is idle, waiting for its turn."""
        return (self.folder / "ready").exists()

    def prepare(self) -> Process:
        # With many cells compiling at once, more compilers for each would only cost start-up.
        return self._start(self._steps, compilers=min(4, self.settings.jobs))

    def take_turn(self, prepared: Process) -> None:
        self._finish(prepared, self._steps)
        if self.settings.max_autotune:
            steps = ["max-autotune"]
            self._finish(self._start(steps, compilers=self.settings.jobs), steps)

    def reference(self) -> list[Arrays]:
        if self._reference_step in self._failures:
            raise parity.ParityError(f"no reference: {self._failures[self._reference_step]}")
        return parity.read_outputs(self.folder / self._reference_step)

    def measurements(self) -> Iterator[tuple[str, Measurement]]:
        for step in self.settings.peers + ["max-autotune"] * self.settings.max_autotune:
            if step in self._failures:
                yield step, Measurement(self.run, failure=self._failures[step])
                continue
            result = json.loads(self._result(step).read_text())
            try:
                error = parity.check(parity.read_outputs(self.folder / step), self.reference())
                yield (
                    step,
                    Measurement(self.run, None, error, result["samples_ms"], result["memory"]),
                )
            except parity.ParityError as failure:
                yield step, Measurement(self.run, failure=str(failure))

    def _start(self, steps: list[str], compilers: int = 1) -> Process:
        job = {
            "model": self.cell.model,
            "batch": self.cell.batch,
            "inputs": list(map(str, self.inputs)),
            "folder": str(self.folder),
            "device": self.settings.device,
            "calls": self.settings.calls,
            "steps": steps,
        }
        environment = {
            "TORCHINDUCTOR_COMPILE_THREADS": str(compilers),
            # Not the user's cache, which may hold autotuning done on a busy GPU.
            "TORCHINDUCTOR_CACHE_DIR": str(self.settings.work / "inductor"),
        }
        log = self.folder / f"{steps[0]}.log"
        return processes.python("peer_worker", [json.dumps(job)], log, environment)

    def _finish(self, worker: Process, steps: list[str]) -> None:
        """Runs the steps. Those after one that fails get a new process."""
        worker.release()
        failure = worker.finish(self.settings.timeout)
        missing = [step for step in steps if not self._result(step).exists()]
        if steps[0] not in missing:
            result = json.loads(self._result(steps[0]).read_text())
            self.environment, self.floor_ms = result["environment"], result["floor_ms"]
        if missing:
            self._failures[missing[0]] = failure or "it wrote no result"
        if rest := missing[1:]:
            self._finish(self._start(rest), rest)

    def _result(self, step: str) -> Path:
        return self.folder / step / "result.json"
