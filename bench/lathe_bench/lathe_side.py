"""Optimizes and times one cell with Lathe, in fresh processes, as a user would."""

import json
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lathe_bench import parity
from lathe_bench.cells import Cell
from lathe_bench.inputs import Arrays
from lathe_bench.processes import ROOT, Process
from lathe_bench.results import Measurement
from lathe_bench.settings import Settings

DEVICE_BENCHMARK = "io.lathe.internal.cuda.bench.DeviceBenchmark"
SWITCH_OFF_BENCHMARK = "io.lathe.internal.cuda.bench.SwitchOffBenchmark"


class StepError(Exception):
    pass


@dataclass(frozen=True)
class Launcher:
    lathe: Path
    java: Path
    revision: str

    @staticmethod
    def find() -> "Launcher":
        """The checkout where there is a JDK to build it, and otherwise the pack."""
        pack = ROOT / ".pack"
        find_jdk = 'source "$0" && find_jdk'
        if pack.is_dir() and not _output(["bash", "-c", find_jdk, ROOT / "scripts/lib/jdk.sh"]):
            return Launcher(pack / "lathe", pack / "java", (pack / "revision").read_text().strip())
        revision = _output(["git", "-C", ROOT, "describe", "--always", "--dirty"])
        return Launcher(ROOT / "lathe", ROOT / "bench/java", revision or "unknown")


def driver_version() -> str:
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    return _output(query).partition("\n")[0]


def _output(command: Sequence[str | Path]) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


@dataclass
class LatheSide:
    cell: Cell
    model: Path
    inputs: list[Path]
    folder: Path
    settings: Settings
    launcher: Launcher
    fp8: bool = False

    @property
    def _bundle(self) -> Path:
        return self.folder / "bundle"

    def measure(self, run: str, reference: list[Arrays]) -> Measurement:
        result = Measurement(run)
        try:
            result.optimize_s = self._optimize()
            report = json.loads((self._bundle / "report.json").read_text(encoding="utf-8"))
            result.selected = report["selected"]
            if self.fp8 and result.selected != "cuda-fp8":
                row = next(each for each in report["candidates"] if each["name"] == "cuda-fp8")
                raise StepError(f"cuda-fp8 was not selected: {row.get('reason') or 'not faster'}")
            result.configuration = _selected(report).get("configuration", {})
            result.all_on_gpu = all_on_gpu(report)
            timings = self._time() if self.settings.device == "cuda" else self._run_on_cpu(report)
            limit = parity.LOSSY_TOLERANCE if self.fp8 else parity.TOLERANCE
            result.parity_error = parity.check(parity.read_outputs(self.folder), reference, limit)
            result.open_ms = timings.get("open_ms")
            if "device_bytes" in timings:
                result.memory = {
                    "held": timings["device_bytes"],
                    "process": timings["process_bytes"],
                }
            result.copies_ms = timings.get("copies_ms") or []
            result.unsliced_host_ms = timings.get("unsliced_host_ms") or []
            result.samples_ms, result.host_ms = timings["device_ms"], timings["host_ms"]
        except (StepError, parity.ParityError) as error:
            result.failure = str(error)
        except (OSError, ValueError, LookupError, TypeError, StopIteration) as error:
            result.failure = f"cannot read Lathe's results: {error!r}"
        return result

    def switch_off(self, result: Measurement) -> None:
        """Adds what each optimization is worth to a measurement."""
        command: list[str | Path] = [self.launcher.java, SWITCH_OFF_BENCHMARK, self._bundle]
        try:
            log = self._step("switch-off", [*command, self.inputs[0]], cache_of="optimize")
            result.switches = {
                str(each["name"]): {key: float(each[key]) for key in ("on_ms", "off_ms")}
                for each in find_json(log)["switches"]
            }
        except StepError as error:
            result.switch_failure = str(error)
        except (OSError, ValueError, LookupError, TypeError) as error:
            result.switch_failure = f"switch-off: cannot read the results: {error!r}"

    def _optimize(self) -> float:
        given: list[str | Path] = ["--input", self.inputs[0]]  # Token ids cannot be made up.
        if self.cell.is_cnn:
            given = ["--shape", f"input={'x'.join(map(str, self.cell.shape))}"]
        command: list[str | Path] = [self.launcher.lathe, "optimize", self.model, *given]
        command += ["--device", self.settings.device, "--out", self._bundle, "--verbose"]
        command += ["--allow", "fp8"] * self.fp8
        start = time.monotonic()
        self._step("optimize", [*command, *self.settings.lathe_options])
        return time.monotonic() - start

    def _time(self) -> dict[str, Any]:
        arguments: list[str | Path] = [self._bundle, self.folder, str(self.settings.calls)]
        log = self._step(
            "benchmark", [self.launcher.java, DEVICE_BENCHMARK, *arguments, *self.inputs]
        )
        return find_json(log)

    def _run_on_cpu(self, report: dict[str, Any]) -> dict[str, Any]:
        """Nothing is device-resident here, so both times are those of Lathe's own report."""
        for index, file in enumerate(self.inputs, 1):
            files: list[str | Path] = ["--input", file, "--output", self.folder / f"y{index}.npz"]
            self._step("run", [self.launcher.lathe, "run", self._bundle, *files])
        samples = _selected(report)["cases"][0]["samples_ms"]
        return {"device_ms": samples, "host_ms": samples}

    def _step(self, name: str, command: Sequence[str | Path], cache_of: str = "") -> str:
        # NVRTC, the driver and the tuner keep results between processes. An empty cache is cold.
        cache = str(self.folder / f"{cache_of or name}-cache")
        cold = {"CUDA_CACHE_PATH": cache, "XDG_CACHE_HOME": cache}
        process = Process(command, self.folder / f"{name}.log", cold)
        if failure := process.finish(self.settings.timeout):
            raise StepError(f"{name}: {failure}")
        return process.log.read_text(errors="replace")


def find_json(log: str) -> dict[str, Any]:
    """Returns the JSON object that starts a line, among whatever libraries have printed."""
    start = f"\n{log}".index("\n{")
    found: dict[str, Any] = json.JSONDecoder().raw_decode(log, start)[0]
    return found


def all_on_gpu(report: dict[str, Any]) -> bool:
    placements = _selected(report)["placements"]
    return bool(placements) and all(step["device"].lower() == "cuda" for step in placements)


def _selected(report: dict[str, Any]) -> dict[str, Any]:
    candidates: dict[str, dict[str, Any]] = {each["name"]: each for each in report["candidates"]}
    return candidates[report["selected"]]
