import pytest
import torch

import lathe
from networks import assert_agrees, assert_same, awkward_views, call, network

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU"),
    # The plan must take the tensors by pointer.
    pytest.mark.filterwarnings("error:.*host memory"),
]

FP16 = 2e-2


def on_gpu(batch, **more):
    return call(batch, device="cuda", **more)


@pytest.fixture(scope="module")
def module():
    return network("cuda")


@pytest.fixture(scope="module")
def fast(module):
    return lathe.optimize(module, [on_gpu(1), on_gpu(4)], budget=0.5)


def test_keywords_nested_outputs_and_changed_inputs(fast, module):
    cases = [on_gpu(batch, seed=seed) for seed, batch in enumerate([1, 4, 4, 1, 3])]
    results = [fast(image=case.args, **case.kwargs) for case in cases]
    for case, result in zip(cases, results, strict=True):
        assert_same(result, module(case.args, **case.kwargs), FP16)
        case.args.mul_(-3)
        assert_agrees(fast, module, case, FP16)


@pytest.mark.parametrize("view", ["dense", "transposed"])
def test_a_call_keeps_its_place_in_a_side_stream_and_does_not_wait(fast, module, view):
    case, side = on_gpu(4), torch.cuda.Stream()
    source = case.args * 10
    image = torch.zeros_like(source)
    given = image if view == "dense" else image.transpose(2, 3)

    def queue(cycles):
        with torch.cuda.stream(side):
            image.zero_()
            torch.cuda._sleep(cycles)
            image.copy_(source)
            consumed = fast(given, **case.kwargs).logits * 2
            image.zero_()
        return consumed

    torch.cuda.synchronize()
    queue(1)  # The first allocation on a stream, and the first launch of a kernel, may wait.
    torch.cuda.synchronize()
    source.neg_()  # What that call left in memory must not pass for the answer.
    torch.cuda.synchronize()
    consumed = queue(1_000_000_000)
    still_queued = not side.query()
    side.synchronize()
    image.copy_(source)
    torch.testing.assert_close(
        consumed, module(given, **case.kwargs).logits * 2, rtol=FP16, atol=FP16
    )
    assert still_queued


def test_queued_calls_keep_their_own_inputs_and_outputs(fast, module):
    cases = [on_gpu(4, seed=seed) for seed in range(8)]
    torch.cuda._sleep(200_000_000)
    results = [fast(case.args.transpose(2, 3), **case.kwargs) for case in cases]
    for case, result in zip(cases, results, strict=True):
        assert_same(result, module(case.args.transpose(2, 3), **case.kwargs), FP16)


def test_views_are_read_by_their_strides(fast, module):
    case = on_gpu(4)
    for view in awkward_views(case.args).values():
        assert_agrees(fast, module, lathe.Case(view, case.kwargs), FP16)


def test_a_host_tensor_and_a_lost_branch_are_refused(fast):
    case = on_gpu(7)
    with pytest.raises(lathe.BadInputError, match="image is on cpu"):
        fast(case.args.cpu(), **case.kwargs)
    with pytest.raises(lathe.MismatchError):
        fast(case.args, **case.kwargs)


def test_save_and_load(fast, module, tmp_path):
    fast.save(tmp_path)
    loaded = lathe.load(tmp_path)
    assert dict(loaded.report) == dict(fast.report)
    assert_agrees(loaded, module, on_gpu(4, seed=9), FP16)
    loaded.close()


def test_a_call_out_of_range_leaves_nan_and_raises_at_the_next_wait():
    torch.manual_seed(0)
    layers = [torch.nn.Linear(512, 2048), torch.nn.ReLU(), torch.nn.Linear(2048, 512)]
    module = torch.nn.Sequential(*layers, torch.nn.Tanh(), torch.nn.Linear(512, 8)).cuda().eval()
    x = torch.randn(4096, 512, device="cuda")
    with torch.no_grad():
        fast = lathe.optimize(module, x, budget=0.5)
        x[0, 0] = 1e7
        expected, failed = module(x), fast(x)
        with pytest.raises(lathe.OutOfRangeError):
            fast.synchronize()
        kept = ~failed.isnan()
        assert not kept[0].any()
        torch.testing.assert_close(failed[kept], expected[kept], atol=FP16, rtol=FP16)
        torch.testing.assert_close(fast(x), expected, atol=FP16, rtol=FP16)
        fast.synchronize()
