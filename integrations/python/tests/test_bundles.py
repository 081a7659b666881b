import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import lathe
from networks import assert_agrees, call


@pytest.fixture
def copied(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "copy")


def test_a_loaded_module_takes_the_same_calls_until_it_is_closed(bundle, fast, module):
    loaded, case = lathe.load(bundle), call(1, seed=5)
    assert_agrees(loaded, module, lathe.Case(case.args, {**case.kwargs, "mask": None}))
    assert dict(loaded.report) == dict(fast.report)
    with pytest.raises(lathe.BadInputError, match=r"scale is 4\.0"):
        loaded(case.args, case.kwargs["extra"], scale=4.0)
    loaded.close()
    with pytest.raises(lathe.LatheError, match="closed"):
        loaded(case.args, **case.kwargs)


def test_a_new_shape_needs_the_module_or_the_users_word(bundle, module):
    case = call(6, 3)
    with pytest.raises(lathe.BadInputError, match="has not been compared"):
        lathe.load(bundle)(case.args, **case.kwargs)
    assert_agrees(lathe.load(bundle, module), module, case)
    assert_agrees(lathe.load(bundle, check_new_shapes=False), module, case)


def test_java_runs_the_bundle_without_python(bundle, module, tmp_path):
    case = call(2)
    extra = case.kwargs["extra"]
    inputs = {"image": case.args, "extra.shift.0": extra["shift"][0], "extra.ids": extra["ids"]}
    np.savez(tmp_path / "x.npz", **{name: each.numpy() for name, each in inputs.items()})
    files = ["--input", tmp_path / "x.npz", "--output", tmp_path / "y.npz"]
    subprocess.run([sys.executable, "-m", "lathe", "run", bundle, *files], check=True)
    logits = torch.from_numpy(np.load(tmp_path / "y.npz")["output.logits"])
    torch.testing.assert_close(logits, module(case.args, **case.kwargs).logits)


def test_any_other_bundle_is_called_by_its_inputs_names(copied, module):
    (copied / "pytorch.json").unlink()
    (copied / "report.json").unlink()
    loaded, case = lathe.load(copied), call(5)
    extra = case.kwargs["extra"]
    outputs = loaded(case.args, extra_ids=extra["ids"], extra_shift_0=extra["shift"][0])
    torch.testing.assert_close(outputs["output.logits"], module(case.args, **case.kwargs).logits)
    with pytest.raises(lathe.BadInputError, match=r"without its report\.json"):
        _ = loaded.report


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "later release"),
        ('"plan": "plan/', '"plan": "plan/0', "since been replaced"),
        ('"checks"', "", "damaged"),
        ("networks:Parts", "this:Parts", "import this before"),
        ("networks:Parts", "networks:network", "is not the sequence"),
    ],
)
def test_a_stale_or_damaged_description_is_refused(copied, old, new, message):
    file = copied / "pytorch.json"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(lathe.BadInputError, match=message):
        lathe.load(copied)


def test_a_bundle_is_replaced_but_other_folders_are_left_alone(fast, module, copied, tmp_path):
    fast.save(copied)
    assert_agrees(lathe.load(copied), module, call(1))
    assert json.loads((copied / "report.json").read_text()) == dict(fast.report)
    for act in fast.save, lathe.load:
        with pytest.raises(lathe.BadInputError, match="bundle"):
            act(tmp_path)
    assert list(tmp_path.iterdir()) == [copied]
