import copy
import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx

import lathe
from lathe import _backward


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2))
        self.pool = nn.AvgPool2d(2)
        self.head = nn.Linear(4, 3)
        self.head.bias.requires_grad_(False)
        self.unused = nn.Linear(1, 1)

    def forward(self, image, *, labels):
        tokens = self.pool(self.stem(image)).flatten(2).transpose(1, 2)[:, None]
        mixed = nn.functional.scaled_dot_product_attention(tokens, tokens, tokens)
        return {"loss": nn.functional.cross_entropy(self.head(mixed.mean((1, 2))), labels)}


def test_the_graph_gives_autograds_gradients_and_the_profiler_finds_both_passes(tmp_path):
    torch.manual_seed(0)
    module = Classifier()
    before = copy.deepcopy(module.state_dict())
    example = {"image": torch.randn(2, 3, 10, 10), "labels": torch.tensor([2, 0])}
    graph = lathe.export_joint(module, example, tmp_path, loss=lambda result: result["loss"])
    assert module.training
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)

    loss = module(**example)["loss"]
    loss.backward()
    trained = {f"grad.{n}": p.grad for n, p in module.named_parameters() if p.grad is not None}
    session = onnxruntime.InferenceSession(graph)
    values = map(torch.from_numpy, session.run(None, dict(np.load(tmp_path / "inputs.npz"))))
    outputs = dict(zip((each.name for each in session.get_outputs()), values, strict=True))
    torch.testing.assert_close(outputs, {"loss": loss} | trained, rtol=1e-4, atol=1e-5)

    command = [sys.executable, "-m", "lathe", "profile", graph, "--input", tmp_path / "inputs.npz"]
    options = ["--device", "cpu", "--time", "50ms", "--no-roofline", "--json"]
    profile = json.loads(subprocess.check_output(command + options))
    totals = {each["name"]: each["ms"] for each in profile["passes"]}
    assert totals.keys() == {"forward", "backward"}
    assert min(totals.values()) > 0
    convolutions = [each["pass"] for each in profile["kernels"] if "Conv" in each["op"]]
    assert sorted(convolutions) == ["backward", "forward"]


def test_dropout_masks_both_passes_alike(tmp_path):
    module = nn.Sequential(nn.Embedding(200, 1), nn.Dropout(0.5))
    graph = lathe.export_joint(module, torch.arange(200), tmp_path, loss=torch.sum)
    loss, gradient = onnxruntime.InferenceSession(graph).run(None, {"input": np.arange(200)})
    assert set(gradient.flat) == {0, 2}
    assert loss == pytest.approx((gradient * module[0].weight.detach().numpy()).sum(), abs=1e-3)


def test_a_loss_must_be_a_scalar(tmp_path):
    with pytest.raises(lathe.BadInputError, match="must be a scalar"):
        lathe.export_joint(nn.Linear(2, 2), torch.ones(2), tmp_path, loss=lambda y: y)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv2d(4, 6, (3, 2), stride=(2, 3), padding=(1, 0), dilation=(2, 1), groups=2),
        nn.Conv2d(4, 4, 3, stride=2, groups=4, bias=False),
        nn.Conv3d(2, 3, 2, stride=2),
        nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1, groups=2),
        nn.ConvTranspose2d(4, 2, 2, dilation=2, output_padding=1),
        nn.MaxPool2d(3, stride=2, padding=1),
        nn.AvgPool2d(3, stride=2, padding=1, ceil_mode=True),
        nn.AvgPool2d(3, stride=2, padding=1, count_include_pad=False),
        nn.AvgPool2d((2, 3), divisor_override=5),
        nn.AdaptiveAvgPool2d((4, 3)),
    ],
    ids=str,
)
def test_each_backward_operator_in_forward_terms(layer):
    torch.manual_seed(0)
    x = torch.randn(2, 4, 9, 8, requires_grad=True)

    def gradients(x):
        return torch.autograd.grad(layer(x).sin().sum(), [x, *layer.parameters()])

    traced = make_fx(gradients, _backward.decompositions())(x)
    assert "backward" not in traced.code
    torch.testing.assert_close(traced(x), gradients(x), rtol=1e-4, atol=1e-4)
