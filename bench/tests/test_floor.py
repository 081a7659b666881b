import pytest
import torch
from torch import nn

from lathe_bench.floor import layer_floor_ms


def test_each_layer_is_bound_by_its_arithmetic_or_its_traffic():
    network = nn.Sequential(nn.Conv2d(256, 256, 3), nn.ReLU(), nn.Conv2d(256, 256, 3, groups=256))
    dense = 2 * 100 * 256 * 8 * 8 * 256 * 9 / 800e12
    depthwise = 2 * (100 * 256 * (8 * 8 + 6 * 6) + 256 * 9) / 3e12
    floor = layer_floor_ms(network, [torch.ones(1, 256, 10, 10)], 100)
    assert floor == pytest.approx(1e3 * (dense + depthwise))


def test_attention_counts_as_its_four_projections():
    x = torch.ones(1, 5, 16)
    attention = nn.MultiheadAttention(16, 2, batch_first=True).eval()
    linear = layer_floor_ms(nn.Linear(16, 16), [x], 3)
    assert layer_floor_ms(attention, [x, x, x], 3) == pytest.approx(4 * linear)
