"""The GPU side's plumbing, with shell scripts in the place of Lathe."""

import json
import shlex

import numpy as np
import pytest

from lathe_bench import settings
from lathe_bench.cells import Cell
from lathe_bench.lathe_side import LatheSide, Launcher

REFERENCE = [{"output": np.array([1.0, 2])}, {"output": np.array([3.0, -1])}]
TIMINGS = {"open_ms": 5, "device_ms": [2], "host_ms": [3], "device_bytes": 7, "process_bytes": 9}


def measure(folder, *, optimize="", outputs=REFERENCE, devices=("CUDA",), options=()):
    placements = [{"device": device} for device in devices]
    report = {
        "selected": "b",
        "candidates": [{"name": "a"}, {"name": "b", "placements": placements}],
    }
    (folder / "bundle").mkdir()
    (folder / "bundle/report.json").write_text(json.dumps(report))
    for index, arrays in enumerate(outputs, 1):
        np.savez(folder / f"y{index}.npz", **arrays)
    java = f"echo a warning >&2; echo {shlex.quote(json.dumps(TIMINGS, indent=2))}; echo more >&2"
    for name, script in {"lathe": optimize, "java": java}.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    launcher = Launcher(folder / "lathe", folder / "java", "r")
    side = LatheSide(
        Cell("vgg16", 8), folder, [folder] * 2, folder, settings.parse([*options]), launcher
    )
    return side.measure("run", REFERENCE)


def test_a_measurement_has_all_that_lathe_reported(tmp_path):
    result = measure(tmp_path, optimize='echo "$@"')
    assert (result.failure, result.ms, result.host_ms, result.open_ms) == (None, 2, [3], 5)
    assert (result.selected, result.all_on_gpu) == ("b", True)
    assert result.memory == {"held": 7, "process": 9}
    assert "--shape input=8x3x224x224 --device cuda" in (tmp_path / "optimize.log").read_text()


@pytest.mark.parametrize("devices", [(), ("CUDA", "CPU")])
def test_a_plan_is_on_the_gpu_only_if_all_of_it_is_known_to_be(tmp_path, devices):
    assert measure(tmp_path, devices=devices).all_on_gpu is False


def test_without_parity_there_is_no_time(tmp_path):
    result = measure(tmp_path, outputs=REFERENCE[::-1])
    assert "relative L2" in result.failure
    assert (result.ms, result.host_ms) == (None, [])


def test_a_failure_becomes_its_message(tmp_path):
    result = measure(tmp_path, optimize="echo working; echo 'error: no Erf' >&2; exit 3")
    assert result.failure == "optimize: exit status 3: error: no Erf"


@pytest.mark.parametrize(
    ("script", "switches", "failure"),
    [
        (
            """echo '{"switches": [{"name": "a", "on_ms": 1, "off_ms": 2}]}'""",
            {"a": {"on_ms": 1, "off_ms": 2}},
            "None",
        ),
        ("echo 'error: no'; exit 1", {}, "switch-off: exit status 1: error: no"),
        ("echo nothing", {}, "switch-off: cannot read"),
    ],
)
def test_switching_off_never_costs_the_time(tmp_path, script, switches, failure):
    result = measure(tmp_path)
    (tmp_path / "java").write_text(f"#!/bin/sh\n{script}\n")
    launcher = Launcher(tmp_path / "lathe", tmp_path / "java", "r")
    side = LatheSide(Cell("vgg16", 8), tmp_path, [tmp_path], tmp_path, settings.parse([]), launcher)
    side.switch_off(result)
    assert (result.ms, result.failure, result.switches) == (2, None, switches)
    assert str(result.switch_failure).startswith(failure)


def test_a_hang_is_ended(tmp_path):
    result = measure(tmp_path, optimize="sleep 600", options=["--timeout", "0.1"])
    assert result.failure.startswith("optimize: stopped after")
