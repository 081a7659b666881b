import warnings

import pytest
import torch

import lathe

QUICK = {"budget": 0.01, "workers": False, "quick": True}
X = torch.arange(6.0).view(2, 3)


class Counted(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.calls = []
        self.eval()

    def forward(self, x, y=None):
        if not torch.compiler.is_exporting():
            self.calls.append(x.shape)
        return self.function(x, y)


def test_the_batch_is_free_also_after_loading(tmp_path):
    # The vector is as long as the batch, but is no part of it.
    module, scale = Counted(lambda x, y: x.sin() * y), torch.tensor([2.0])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "the batch is fixed")
        lathe.optimize(module, (X[:1], scale), **QUICK).save(tmp_path)
    batch = torch.randn(37, 3)
    torch.testing.assert_close(lathe.load(tmp_path)(batch, scale), module(batch, scale))


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x, _: x.view(6), r"the module fails on x\[1, 3\]"),
        (lambda x, _: x if x.shape[0] != 9 else -x, "the export holds for some sizes only"),
    ],
)
def test_a_batch_that_cannot_be_free_is_fixed_with_a_warning(function, reason):
    with pytest.warns(UserWarning, match=f"the batch is fixed.*{reason}"):
        fast = lathe.optimize(Counted(function), X, **QUICK)
    torch.testing.assert_close(fast(X), function(X, None))
    with pytest.raises(lathe.BadInputError, match=r"takes float32\[2,3\]"):
        fast(torch.ones(9, 3))


def test_ranges_reach_the_engine_and_their_shapes_cost_no_call_of_the_module():
    module = Counted(lambda x, y: (x * y).sum(1))
    fast = lathe.optimize(module, (X, X), ranges={"x": [(1, 8), range(2, 41, 2)]}, **QUICK)
    assert fast.report["workload"][0]["ranges"] == {"x": "[1..8,2..40:2]", "y": "[1..8,2..40:2]"}
    module.calls.clear()
    for shape in (1, 30), (7, 18), (7, 19):
        x = torch.rand(shape)
        torch.testing.assert_close(fast(x, x), (x * x).sum(1))
    assert module.calls == [(7, 19)]


def test_a_branch_within_a_range_is_still_caught():
    module = Counted(lambda x, _: x.sin() if x.shape[1] < 20 else x.cos())
    fast = lathe.optimize(module, X, ranges={"x": "1..4x2..40"}, **QUICK)
    with pytest.raises(lathe.MismatchError):
        fast(torch.ones(2, 30))


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"z": "1..4x3"}, "no input 'z'"),
        ({"x": "4..1x3"}, "in the range of x, the range 4..1 runs backwards"),
        ({"x": [(1, 4)]}, "must have 2 axes"),
        ({"x": "1..4x5"}, "fixes axis 1 at 5, but the example has 3"),
        ({"x": [range(0), 3]}, "not a list of sizes and ranges"),
    ],
)
def test_a_bad_range_is_refused(ranges, message):
    with pytest.raises(lathe.BadInputError, match=message):
        lathe.optimize(Counted(lambda x, _: -x), X, ranges=ranges)
