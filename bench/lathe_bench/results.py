"""What was measured, and its JSON form."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

SCHEMA = 1
LATHE = "lathe"
LATHE_FP8 = "lathe-fp8"
PEERS = ("eager", "amp", "compiled")


@dataclass
class Measurement:
    """One contender in one cell. With a failure, such as a lack of parity, it has no samples."""

    run: str
    failure: str | None = None
    parity_error: float | None = None
    samples_ms: list[float] = field(default_factory=list)
    # Bytes of GPU memory: "held" by the plan or the allocator, growth of the whole "process",
    # and for a peer the "peak_allocated" in one call.
    memory: dict[str, int] = field(default_factory=dict)
    # The rest is Lathe's alone.
    host_ms: list[float] = field(default_factory=list)
    # The copies of a host-to-host call alone, and the call with nothing overlapped.
    copies_ms: list[float] = field(default_factory=list)
    unsliced_host_ms: list[float] = field(default_factory=list)
    optimize_s: float | None = None
    open_ms: float | None = None
    selected: str | None = None
    configuration: dict[str, str] = field(default_factory=dict)
    all_on_gpu: bool | None = None
    # By optimization, "on_ms" and "off_ms". A failure to measure these leaves the rest valid.
    switches: dict[str, dict[str, float]] = field(default_factory=dict)
    switch_failure: str | None = None

    @property
    def ms(self) -> float | None:
        return median(self.samples_ms)


def median(samples: list[float]) -> float | None:
    return statistics.median(samples) if samples else None


@dataclass
class Results:
    # The device and the versions, by the run's name.
    runs: dict[str, dict[str, str]] = field(default_factory=dict)
    # By cell, then contender.
    cells: dict[str, dict[str, Measurement]] = field(default_factory=dict)
    # The layer floor, by cell.
    floors_ms: dict[str, float] = field(default_factory=dict)

    def update(self, newer: "Results") -> None:
        self.floors_ms.update(newer.floors_ms)
        self.runs.update(newer.runs)
        for cell, row in newer.cells.items():
            self.cells.setdefault(cell, {}).update(row)

    def select(self, cells: list[str], device: str | None) -> "Results":
        """Keeps these cells, without what was measured on another device."""
        rows = {
            cell: {
                name: measurement
                for name, measurement in self.cells.get(cell, {}).items()
                if self.runs[measurement.run].get("device") in (device, None)
            }
            for cell in cells
        }
        used = {measurement.run for row in rows.values() for measurement in row.values()}
        floors = {cell: self.floors_ms[cell] for cell in cells if cell in self.floors_ms}
        return Results({run: self.runs[run] for run in sorted(used)}, rows, floors)

    def write(self, file: Path) -> None:
        write_text(file, json.dumps({"schema": SCHEMA, **asdict(self)}, indent=1))

    @staticmethod
    def read(file: Path) -> "Results":
        try:
            data = json.loads(file.read_text(encoding="utf-8"))
            if data["schema"] != SCHEMA:
                raise ValueError(f"its schema is {data['schema']}, not {SCHEMA}")
            cells = {
                cell: {name: Measurement(**fields) for name, fields in row.items()}
                for cell, row in data["cells"].items()
            }
            return Results(data["runs"], cells, data.get("floors_ms", {}))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"cannot read the results in {file}: {error}") from error


def write_text(file: Path, text: str) -> None:
    """Replaces the file in one step, since the run may be cut off at any moment."""
    partial = file.with_name(file.name + ".partial")
    partial.write_text(text + "\n", encoding="utf-8")
    partial.replace(file)
