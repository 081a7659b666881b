import copy
import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import lathe
from networks import assert_agrees, assert_same, awkward_views, call


def test_it_is_a_module_with_the_same_signature(fast, module):
    assert isinstance(fast, torch.nn.Module)
    assert inspect.signature(fast.forward) == inspect.signature(module.forward)


@pytest.mark.parametrize(("batch", "size"), [(1, 8), (4, 1), (3, 5), (0, 8)])
def test_it_agrees_in_the_cases_shapes_and_in_others(fast, module, batch, size):
    for seed in 1, 2:
        assert_agrees(fast, module, call(batch, size, seed=seed))


def test_position_keyword_and_an_explicit_default_are_one_call(fast, module):
    case = call(1)
    expected = module(case.args, **case.kwargs)
    assert_same(fast(case.args, case.kwargs["extra"], scale=2.0), expected)
    with torch.inference_mode():
        assert_same(fast(mask=None, **case.kwargs, image=case.args), expected)


def test_views_are_read_by_their_strides(fast, module):
    case = call(2)
    for view in awkward_views(case.args).values():
        assert_agrees(fast, module, lathe.Case(view, case.kwargs))


def test_results_outlive_later_calls_from_many_threads(fast, module):
    cases = [call(1 + seed % 3, seed=seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda case: fast(case.args, **case.kwargs), cases))
    for case, result in zip(cases, results, strict=True):
        assert_same(result, module(case.args, **case.kwargs))


def test_a_branch_that_the_export_lost_is_caught_every_time(fast):
    case = call(7)
    for _ in range(2):
        with pytest.raises(lathe.MismatchError, match=r"image\[7, 3, 8, 8\].*output.logits has"):
            fast(case.args, **case.kwargs)


IMAGE, KEYWORDS = call(1).args, call(1).kwargs
EXTRA = KEYWORDS["extra"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scale": 3.0}, "scale is 3.0, but in the example it was 2.0"),
        ({"scale": 2}, "scale is 2, but"),
        ({"scale": 1.0}, r"this call sets \['image', 'extra'\], but"),
        ({"scale": torch.tensor(2.0)}, "scale is a tensor"),
        ({"mask": IMAGE}, "this call sets .*'mask'"),
        ({"image": None}, "image is None, but in the example it was a tensor"),
        ({"extra": EXTRA | {"shift": (IMAGE,)}}, "extra.shift is a tuple with 1 items"),
        ({"extra": EXTRA | {"shift": []}}, "extra.shift is a list with 0 items"),
        ({"extra": dict(reversed(EXTRA.items()))}, r"keys \['ids', 'shift'\]"),
        ({"image": IMAGE.double()}, "image is torch.float64, but the plan takes torch.float32"),
        ({"image": IMAGE.to("meta")}, "image is on meta"),
        ({"image": IMAGE.to_sparse()}, "image is sparse"),
        ({"image": IMAGE.clone().requires_grad_()}, "image requires a gradient"),
        ({"image": IMAGE[:, :2]}, r"image.*\[1, ?2, ?8, ?8\]"),
        ({"image": IMAGE[0]}, r"image.*\[3, ?8, ?8\]"),
    ],
)
def test_another_kind_of_call_is_refused(fast, change, message):
    with pytest.raises(lathe.BadInputError, match=message):
        fast(**({"image": IMAGE} | KEYWORDS | change))


def test_a_gradient_that_is_not_wanted_is_no_obstacle(fast, module):
    with torch.no_grad():
        assert_agrees(fast, module, lathe.Case(IMAGE.clone().requires_grad_(), KEYWORDS))


def test_it_refuses_to_train_or_be_copied_or_traced(fast):
    try:
        torch.nn.Sequential(fast).train()
        with pytest.raises(lathe.BadInputError, match="inference only"):
            fast(IMAGE, **KEYWORDS)
    finally:
        fast.eval()
    with pytest.raises(TypeError, match=r"lathe\.load"):
        copy.deepcopy(fast)
    with pytest.raises(lathe.BadInputError, match="a trace would"):
        torch.jit.trace(lambda image: fast(image, **KEYWORDS).logits, IMAGE)


def test_the_report_has_the_workload_the_settings_and_both_checks(fast):
    report = fast.report
    assert [(each["name"], each["weight"]) for each in report["workload"]] == [
        ("single", 80),
        ("four", 20),
    ]
    assert report["expected_calls"] == 1000
    assert (report["policy"]["budget_seconds"], report["policy"]["min_speedup"]) == (0.1, 1.5)
    valid = [each for each in report["candidates"] if each["status"] == "valid"]
    assert {each["configuration"]["process"] for each in valid} == {"worker"}
    assert report.module_errors["image[1, 3, 8, 8], extra.shift.0[8], extra.ids[1, 4]"] < 1e-5
    assert f"Selected {report['selected']}" in str(report)
