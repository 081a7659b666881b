import pytest

from lathe_bench.cells import SUITE
from lathe_bench.results import Measurement, Results
from lathe_bench.table import render

RUNS = {"a": {"device": "H100"}, "b": {"device": "H100"}, "c": {"device": "H200"}}


def timed(ms, run="a", **more):
    return Measurement(run, parity_error=1.5e-3, samples_ms=[ms / 2, ms, ms * 9], **more)


def show(cells):
    return render(Results(RUNS, cells).select(list(cells), "H100"))


def rows(text, cell):
    lines = [line for line in text.splitlines() if line.startswith(f"| {cell} ")]
    return [" ".join(line.replace("|", " ").split()[1:]) for line in lines]


def test_a_row_has_medians_speedups_and_costs():
    lathe = timed(
        2,
        host_ms=[7],
        optimize_s=31,
        open_ms=900,
        selected="cuda-tuned",
        all_on_gpu=True,
        memory={"held": 5 << 20, "process": 6 << 20},
    )
    compiled = timed(3, memory={"held": 7 << 20, "peak_allocated": 8 << 20, "process": 9 << 20})
    text = show(
        {"vgg16:1": {"eager": timed(40), "amp": timed(10), "compiled": compiled, "lathe": lathe}}
    )
    assert rows(text, "vgg16:1") == [
        "40.00 10.00 3.000 2.000 7.000 20.00x 5.00x 1.50x 1.5e-03 1.5e-03",
        "cuda-tuned yes 31.0 900 5 7 8 6 9",
    ]
    assert "All figures come from one run" in text


def test_the_mean_is_geometric_and_owns_up_to_failed_cells():
    text = show(
        {
            "vgg16:1": {"compiled": timed(8), "lathe": timed(1)},
            "vgg16:128": {"compiled": timed(1), "lathe": timed(2)},
            "bert_base:1": {"compiled": timed(1), "lathe": Measurement("a", failure="no\x1b Erf")},
        }
    )
    assert "2.000x, over 2 of 3 cells" in text
    assert "2.000x, over 2 of 2 CNN cells" in text
    assert rows(text, "bert_base:1")[0] == "- - 1.000 failed - - - - - 1.5e-03"
    assert "bert_base:1, lathe: `no  Erf`" in text


@pytest.mark.parametrize(("autotuned", "speedup"), [(2, "2.00x"), (4, "3.00x")])
def test_compiled_is_the_better_of_its_modes(autotuned, speedup):
    row = {"compiled": timed(3), "max-autotune": timed(autotuned), "lathe": timed(1)}
    assert speedup in rows(show({"vgg16:1": row}), "vgg16:1")[0]


def test_combined_runs_are_declared():
    text = show({"vgg16:1": {"compiled": timed(3), "lathe": timed(1, run="b")}})
    assert "NOT side by side: different runs are combined in vgg16:1" in text


def test_figures_from_another_device_are_never_compared():
    text = show({"vgg16:1": {"compiled": timed(3, run="c"), "lathe": timed(1)}})
    assert rows(text, "vgg16:1")[0].startswith("- - - 1.000")
    assert "Geometric" not in text


def test_the_whole_suite_fits_a_terminal():
    row = {"eager": timed(1000), "lathe": timed(1, selected="ort-unoptimized")}
    row["amp"] = Measurement("a", failure="long " * 80)
    assert max(map(len, show({cell.name: row for cell in SUITE}).splitlines())) < 150


def test_results_survive_their_file(tmp_path):
    results = Results(RUNS, {"vgg16:1": {"lathe": timed(1, memory={"held": 3})}})
    results.write(tmp_path / "results.json")
    assert Results.read(tmp_path / "results.json") == results


@pytest.mark.parametrize("text", ["", "[]", '{"schema": 2}', '{"schema": 1, "cells": 3}'])
def test_a_bad_results_file_is_named(tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=r"bad\.json"):
        Results.read(tmp_path / "bad.json")
