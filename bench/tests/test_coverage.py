from lathe_bench import coverage


def report(status="valid", devices=("cuda", "cuda")):
    candidate = {
        "name": "cuda-tuned",
        "device": "cuda",
        "status": status,
        "parity": [{"outputs": [{"relative_l2": 1e-3}, {"relative_l2": 2e-3}]}],
        "placements": [{"device": device} for device in devices],
    }
    return {"selected": "cuda-tuned", "candidates": [candidate]}


def test_a_valid_plan_on_the_gpu_passes():
    assert coverage.describe(report(), "cuda") == coverage.Row(
        "selected cuda-tuned | cuda-tuned valid L2 2.0e-03 all on GPU 2 launches", passed=True
    )


def test_a_step_on_the_cpu_a_rejection_or_no_candidate_fails():
    assert not coverage.describe(report(devices=("cuda", "cpu")), "cuda").passed
    assert not coverage.describe(report(status="rejected"), "cuda").passed
    assert not coverage.describe(report(), "cpu").passed


def test_other_providers_on_the_gpu_do_not_count():
    absent = {"name": "ort-cuda", "device": "cuda", "status": "unavailable", "parity": []}
    ours = report()["candidates"]

    assert coverage.describe({**report(), "candidates": [*ours, absent]}, "cuda").passed
    assert not coverage.describe({**report(), "candidates": [absent]}, "cuda").passed
    assert not coverage.describe(report(status="unavailable"), "cuda").passed


def test_reasons_come_from_the_log_when_no_plan_is_valid():
    log = "error: no cuda plan is valid:\n  a failed: x\n  b was rejected: y\n\tat Main.main\n"
    assert coverage.refusals(log) == "a failed: x | b was rejected: y"
    assert coverage.refusals("error:\n  something else\n") == ""
