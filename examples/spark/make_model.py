"""Writes wear.onnx beside this file. It needs the onnx package."""

from pathlib import Path

import onnx
from onnx import parser

# A made-up logistic model: how likely a tool is worn, from its hours, vibration and temperature.
MODEL = """<ir_version: 9, opset_import: ["" : 17]>
    wear (float[batch,3] readings) => (float[batch] worn)
    <float[3] weights = {0.02, 1.5, 0.05}, float bias = {-8}> {
        sum = MatMul(readings, weights)
        logit = Add(sum, bias)
        worn = Sigmoid(logit)
    }"""

if __name__ == "__main__":
    model = parser.parse_model(MODEL)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("wear.onnx"))
