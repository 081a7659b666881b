"""Writes a model with a custom operator, two samples and a workload into the given folder."""

import sys
from pathlib import Path

import numpy as np
import torch


class Gate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, alpha):
        a, b = x.chunk(2, dim=-1)
        return a * torch.sigmoid(alpha * b) * weight

    @staticmethod
    def symbolic(graph, x, weight, alpha):
        return graph.op("com.example::Gate", x, weight, alpha_f=alpha)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up = torch.nn.Linear(64, 256)
        self.weight = torch.nn.Parameter(torch.randn(128))
        self.down = torch.nn.Linear(128, 16)

    def forward(self, x):
        return self.down(torch.relu(Gate.apply(self.up(x), self.weight, 1.702)))


WORKLOAD = """cases:
  - {name: usual, weight: 1, inputs: x32.npz, outputs: y32.npz}
  - {name: odd, weight: 0, inputs: x5.npz, outputs: y5.npz}
"""

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    net = Net().eval()
    torch.onnx.export(
        net,
        (torch.randn(32, 64),),
        folder / "gate.onnx",
        input_names=["x"],
        output_names=["y"],
        dynamic_axes={"x": {0: "batch"}, "y": {0: "batch"}},
        custom_opsets={"com.example": 1},
        dynamo=False,
    )
    for batch in (32, 5):
        x = torch.randn(batch, 64)
        np.savez(folder / f"x{batch}.npz", x=x.numpy())
        np.savez(folder / f"y{batch}.npz", y=net(x).detach().numpy())
    (folder / "workload.yaml").write_text(WORKLOAD)
