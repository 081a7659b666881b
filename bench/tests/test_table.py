import json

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


def test_held_out_cells_have_a_mean_of_their_own():
    times = {"vgg16:1": 2, "vit_b_16:8": 1, "resnet18:32": 9, "vgg16:8": 5}
    text = show({cell: {"compiled": timed(ms), "lathe": timed(1)} for cell, ms in times.items()})
    assert "2.000x, over 1 of 1 cells of the suite" in text
    assert "3.000x, over 2 of 2 held-out cells; the least is 1.000x, in vit_b_16:8" in text
    assert "5.000x, over 1 of 1 other cells" in text


def test_the_floor_the_copies_and_the_switches_have_tables():
    switches = {"fusion": {"on_ms": 2, "off_ms": 3}}
    first = timed(2, host_ms=[2.54], copies_ms=[0.5], switches=switches)
    switches = {"slices": {"on_ms": 4, "off_ms": 5}}
    second = timed(4, host_ms=[5], copies_ms=[3], unsliced_host_ms=[7.5], switches=switches)
    cells = {"vgg16:1": {"compiled": timed(3), "lathe": first}, "vgg16:128": {"lathe": second}}
    text = render(Results(RUNS, cells, {"vgg16:1": 0.5}).select(list(cells), "H100"))
    assert rows(text, "vgg16:1")[1:-1] == [
        "0.500 6.00x 4.00x",
        "2.000 0.500 - 2.540 40 µs",
        "1.50x -",
    ]
    assert rows(text, "vgg16:128")[1:-1] == ["4.000 3.000 7.500 5.000 -2000 µs", "- 1.25x"]


def test_results_without_the_optional_keys_load(tmp_path):
    cells = {"vgg16:1": {"lathe": {"run": "a", "samples_ms": [2], "host_ms": [3]}}}
    (tmp_path / "old.json").write_text(json.dumps({"schema": 1, "runs": RUNS, "cells": cells}))
    assert "2.000 3.000" in rows(render(Results.read(tmp_path / "old.json")), "vgg16:1")[0]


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
    results = Results(RUNS, {"vgg16:1": {"lathe": timed(1, memory={"held": 3})}}, {"vgg16:1": 0.1})
    results.write(tmp_path / "results.json")
    assert Results.read(tmp_path / "results.json") == results


@pytest.mark.parametrize("text", ["", "[]", '{"schema": 2}', '{"schema": 1, "cells": 3}'])
def test_a_bad_results_file_is_named(tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=r"bad\.json"):
        Results.read(tmp_path / "bad.json")


def test_fp8_has_a_table_of_its_own_and_no_part_in_the_means():
    row = {
        "compiled": Measurement("r", None, 1e-3, [6.0]),
        "lathe": Measurement("r", None, 1e-3, [3.0]),
        "lathe-fp8": Measurement("r", None, 6e-2, [2.0]),
    }
    text = render(Results({"r": {}}, {"bert_base:64": row}))

    assert "| bert_base:64 | 3.000 | 2.000 |    1.50x |    1.0e-03 |   6.0e-02 |" in text
    assert "Geometric mean against compiled: 2.000x" in text
