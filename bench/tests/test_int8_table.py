import numpy as np
import pytest

from lathe_bench import int8_table
from lathe_bench.inputs import Arrays

_ROWS = np.random.default_rng(0).normal(size=(32, 50))


def _plan(millis: float, error: float) -> Arrays:
    random = np.random.default_rng(1)
    times = np.full(10, millis)
    return {"millis": times, "solo": times, "rows": _ROWS + random.normal(0, error, _ROWS.shape)}


@pytest.mark.parametrize(
    ("peers", "verdict"),
    [
        ([(5, 0.1)], "yes"),
        ([(5, 0.01)], "NO"),
        ([(5, 0.1), (9, 0.01)], "yes"),
        ([(4, 0.1)], "NO, every peer is faster"),
    ],
)
def test_only_a_slower_peer_may_err_less(peers: list[tuple[float, float]], verdict: str) -> None:
    duels = [int8_table.duel(_plan(10, 0), _plan(5, 0.05), _plan(*peer)) for peer in peers]
    assert int8_table.no_worse(duels) == verdict


def test_a_missed_goal_is_named() -> None:
    results = {
        int8_table.BASELINE: _plan(10, 0),
        "lathe": _plan(7, 0.3),
        int8_table.PEER + "default": _plan(7, 0.4),
    }
    text = int8_table.report("resnet50", results)
    assert "At least 1.5x FP32: NO, 1.43" in text
    assert "A cosine of at least 0.99: NO" in text
