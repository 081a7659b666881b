"""Writes the two models of the kernel tutorial beside this file. It needs the onnx package."""

from pathlib import Path

import onnx
from onnx import parser

HEAD = '<ir_version: 9, opset_import: ["" : 17]>\n'


def curve() -> str:
    """Brightens a picture with ten rounds of t + gain * t * (1 - t): 43 element-wise nodes."""
    rounds = "".join(
        f"""
        rest{i} = Sub(one, t{i})
        bend{i} = Mul(t{i}, rest{i})
        lift{i} = Mul(bend{i}, gain)
        t{i + 1} = Add(t{i}, lift{i})"""
        for i in range(10)
    )
    return f"""curve (float[1,3,360,640] picture) => (float[1,3,360,640] t10)
        <float zero = {{0}}, float one = {{1}}, float gain = {{0.1}}, float middle = {{0.4}}> {{
        scaled = Mul(picture, gain)
        shifted = Add(scaled, middle)
        t0 = Clip(shifted, zero, one){rounds}
    }}"""


def propagate() -> str:
    """Passes features along the edges of 8 dense graphs, for twelve rounds."""
    rounds = "".join(
        f"""
        sum{i} = MatMul(edges, h{i})
        scaled{i} = Mul(sum{i}, scale)
        h{i + 1} = Tanh(scaled{i})"""
        for i in range(12)
    )
    return f"""propagate (float[8,512,512] edges, float[8,512,512] h0) => (float[8,512,512] h12)
        <float scale = {{0.044}}> {{{rounds}
    }}"""


if __name__ == "__main__":
    for write in (curve, propagate):
        model = parser.parse_model(HEAD + write())
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, Path(__file__).with_name(f"{write.__name__}.onnx"))
