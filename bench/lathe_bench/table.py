"""The results as text. The tables are Markdown, aligned so that a terminal shows them well too."""

import statistics
import textwrap
from collections.abc import Mapping, Sequence

from lathe_bench.cells import CNNS, HOLDOUT, SUITE, WIDE
from lathe_bench.results import LATHE, LATHE_FP8, PEERS, Measurement, Results, median

Row = Mapping[str, Measurement]

_ABSENT = Measurement(run="")
_WIDTH = 140


def render(results: Results) -> str:
    speed = ["cell", "eager FP32", "AMP/NHWC", "compiled", "Lathe", "host to host"]
    speed += ["vs eager", "vs AMP", "vs compiled", "Lathe error", "compiled error"]
    cost = ["cell", "plan", "all on GPU", "optimize s", "open ms", "Lathe held", "peer held"]
    cost += ["peer peak", "Lathe process", "peer process"]
    rows = results.cells.items()
    sections = [
        "Median milliseconds, device-resident but for Lathe's host to host; error is relative L2.",
        markdown(speed, [[cell, *_speed(row)] for cell, row in rows]),
        *_floors(results),
        *_host_to_host(results),
        *_switches(results),
        *_fp8(results),
        "Set-up, and GPU memory in MiB against the compiled peer.",
        markdown(cost, [[cell, *_cost(row)] for cell, row in rows]),
        "\n".join(map(_bullet, [*_remarks(results), *_runs(results), *_means(results)])),
    ]
    return "\n\n".join(sections).rstrip()


def summary(name: str, measurement: Measurement) -> str:
    """One line of progress."""
    if measurement.failure:
        return f"{name} FAILED: {measurement.failure}"
    time = measurement.ms or median(measurement.host_ms)
    return f"{name} {_ms(time)} ms, error {_number(measurement.parity_error, '.1e')}"


def switch_summary(measurement: Measurement) -> str:
    ratios = [f"{name} {_worth(measurement, name)}" for name in measurement.switches]
    return measurement.switch_failure or f"switched off: {', '.join(ratios) or 'nothing applies'}"


def peer(row: Row, name: str) -> Measurement:
    """For `compiled`, the faster of its modes."""
    modes = [row.get(name, _ABSENT)]
    if name == "compiled":
        modes.append(row.get("max-autotune", _ABSENT))
    return min(modes, key=lambda mode: mode.ms or float("inf"))


def speedup(row: Row, name: str) -> float | None:
    ours, theirs = row.get(LATHE, _ABSENT).ms, peer(row, name).ms
    return theirs / ours if ours and theirs else None


def _speed(row: Row) -> list[str]:
    lathe = row.get(LATHE, _ABSENT)
    contenders = [*(peer(row, name) for name in PEERS), lathe]
    return [
        *("failed" if each.failure else _ms(each.ms) for each in contenders),
        _ms(median(lathe.host_ms)),
        *(_number(speedup(row, name), ".2f", "x") for name in PEERS),
        *(_number(each.parity_error, ".1e") for each in (lathe, peer(row, "compiled"))),
    ]


def _floors(results: Results) -> list[str]:
    rows = []
    for cell, row in results.cells.items():
        if floor := results.floors_ms.get(cell):
            times = (peer(row, "compiled").ms, row.get(LATHE, _ABSENT).ms)
            rows.append([cell, _ms(floor), *(_ratio(time, floor) for time in times)])
    title = "The layer floor in milliseconds (FP16 at 800 TFLOP/s and 3 TB/s), and times over it."
    return _section(title, ["cell", "layer floor", "compiled", "Lathe"], rows)


def _host_to_host(results: Results) -> list[str]:
    rows = []
    for cell, row in results.cells.items():
        lathe = row.get(LATHE, _ABSENT)
        host, copies = median(lathe.host_ms), median(lathe.copies_ms)
        unsliced = median(lathe.unsliced_host_ms)
        if host and lathe.ms and (copies or unsliced):
            beyond = None if copies is None else 1e3 * (host - lathe.ms - copies)
            times = map(_ms, (lathe.ms, copies, unsliced, host))
            rows.append([cell, *times, _number(beyond, ".0f", " µs")])
    title = "Lathe from host to host, in milliseconds. Overlap can make the last column negative."
    header = ["cell", "kernels", "copies", "without overlap", "host to host"]
    return _section(title, [*header, "beyond kernels and copies"], rows)


def _switches(results: Results) -> list[str]:
    lathe = {cell: row.get(LATHE, _ABSENT) for cell, row in results.cells.items()}
    names = list(dict.fromkeys(name for each in lathe.values() for name in each.switches))
    rows = [
        [cell, *(_worth(each, name) for name in names)]
        for cell, each in lathe.items()
        if each.switches
    ]
    title = "Time with one optimization off, over the time with it on; - where it changes nothing."
    return _section(title, ["cell", *names], rows)


def _fp8(results: Results) -> list[str]:
    rows = []
    for cell, row in results.cells.items():
        half, fp8 = row.get(LATHE, _ABSENT), row.get(LATHE_FP8, _ABSENT)
        if fp8.ms:
            errors = (_number(each.parity_error, ".1e") for each in (half, fp8))
            rows.append([cell, _ms(half.ms), _ms(fp8.ms), _ratio(half.ms, fp8.ms), *errors])
    header = ["cell", "FP16", "FP8", "speed-up", "FP16 error", "FP8 error"]
    return _section("Lathe with --allow fp8 against Lathe without, in milliseconds.", header, rows)


def _worth(measurement: Measurement, switch: str) -> str:
    times = measurement.switches.get(switch, {})
    return _ratio(times.get("off_ms"), times.get("on_ms"))


def _cost(row: Row) -> list[str]:
    lathe, compiled = row.get(LATHE, _ABSENT), peer(row, "compiled")
    memory = [
        lathe.memory.get("held"),
        compiled.memory.get("held"),
        compiled.memory.get("peak_allocated"),
        lathe.memory.get("process"),
        compiled.memory.get("process"),
    ]
    return [
        lathe.selected or "-",
        {True: "yes", False: "NO", None: "-"}[lathe.all_on_gpu],
        _number(lathe.optimize_s, ".1f"),
        _number(lathe.open_ms, ".0f"),
        *("-" if size is None else f"{size / 2**20:.0f}" for size in memory),
    ]


def _remarks(results: Results) -> list[str]:
    remarks = []
    for cell, row in results.cells.items():
        remarks += [
            f"{cell}, {name}: `{failure.replace('`', chr(39))}`"
            for name, each in row.items()
            if (failure := each.failure or each.switch_failure)
        ]
        if peer(row, "compiled") is row.get("max-autotune"):
            remarks.append(f"{cell}: compiled is the max-autotune mode, which was the faster.")
    return remarks


def _runs(results: Results) -> list[str]:
    lines = [
        f"Run {run}: " + ", ".join(f"{key} {value}" for key, value in environment.items()) + "."
        for run, environment in results.runs.items()
    ]
    mixed = [cell for cell, row in results.cells.items() if len({m.run for m in row.values()}) > 1]
    if mixed:
        lines.append(f"NOT side by side: different runs are combined in {', '.join(mixed)}.")
    elif len(results.runs) > 1:
        lines.append("The figures of each cell come from one run, but the cells from several.")
    elif results.runs:
        lines.append("All figures come from one run.")
    return lines


def _means(results: Results) -> list[str]:
    suite, holdout, wide = ([cell.name for cell in cells] for cells in (SUITE, HOLDOUT, WIDE))
    groups = {
        "cells of the suite": [cell for cell in results.cells if cell in suite],
        "held-out cells": [cell for cell in results.cells if cell in holdout],
        "cells of the wide set": [cell for cell in results.cells if cell in wide],
        "other cells": [cell for cell in results.cells if cell not in suite + holdout + wide],
    }
    cnns = [cell for cell in groups["cells of the suite"] if cell.partition(":")[0] in CNNS]
    if cnns != groups["cells of the suite"]:
        groups["CNN cells of the suite"] = cnns
    lines = []
    for group, cells in groups.items():
        ratios = {cell: x for cell in cells if (x := speedup(results.cells[cell], "compiled"))}
        if ratios:
            mean, least = statistics.geometric_mean(ratios.values()), min(ratios.values())
            worst = next(cell for cell, ratio in ratios.items() if ratio == least)
            lines.append(
                f"Geometric mean against compiled: {mean:.3f}x, over {len(ratios)} of "
                f"{len(cells)} {group}; the least is {least:.3f}x, in {worst}."
            )
    return lines


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return [title, markdown(header, rows)] if rows else []


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = []
    for first, *rest in (header, rule, *rows):
        fields = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        lines.append(f"| {' | '.join(fields)} |")
    return "\n".join(lines)


def _bullet(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.fill(printable, _WIDTH, initial_indent="- ", subsequent_indent="  ")


def _ms(value: float | None) -> str:
    return _number(value, ".3f" if value is None or value < 10 else ".2f")


def _ratio(time: float | None, base: float | None) -> str:
    return _number(time / base if time and base else None, ".2f", "x")


def _number(value: float | None, form: str, unit: str = "") -> str:
    return "-" if value is None else f"{value:{form}}{unit}"
