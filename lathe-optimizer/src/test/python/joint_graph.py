"""Writes a network's forward and backward pass as one ONNX graph, traced by PyTorch's autograd."""

import sys
from pathlib import Path

import torch
from torch.fx.experimental.proxy_tensor import make_fx


def export(folder):
    torch.manual_seed(0)
    net = torch.nn.Sequential(
        torch.nn.Linear(64, 128), torch.nn.Tanh(), torch.nn.Linear(128, 10, bias=False)
    )
    names, weights = zip(*net.named_parameters(), strict=True)

    def step(x, target, *values):
        y = torch.func.functional_call(net, dict(zip(names, values, strict=True)), (x,))
        loss = ((y - target) ** 2).sum()
        return loss, *torch.autograd.grad(loss, values)

    inputs = (torch.randn(32, 64), torch.randn(32, 10), *weights)
    joint = make_fx(step, decomposition_table=torch.export.default_decompositions())(*inputs)
    # The outputs keep the exporter's own names, which say nothing of gradients.
    torch.onnx.export(
        joint.eval(),
        tuple(each.detach() for each in inputs),
        folder / "joint.onnx",
        dynamo=True,
        verbose=False,
    )
    torch.onnx.export(
        torch.nn.Sequential(torch.nn.Tanh(), net).eval(),
        inputs[:1],
        folder / "forward.onnx",
        dynamo=True,
        verbose=False,
    )


if __name__ == "__main__":
    {"export": export}[sys.argv[1]](Path(sys.argv[2]))
