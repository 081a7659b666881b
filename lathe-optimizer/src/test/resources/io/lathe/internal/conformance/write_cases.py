"""Writes ONNX's node conformance cases into a folder, laid out as its older packages ship them.

Newer packages, such as onnx 1.23, hold only the code that generates the cases.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases


def serialize(value: Any, port: onnx.ValueInfoProto) -> bytes:
    if isinstance(value, onnx.TensorProto):
        return value.SerializeToString()
    if port.type.HasField("sequence_type"):
        return numpy_helper.from_list(value).SerializeToString()
    if port.type.HasField("optional_type"):
        return numpy_helper.from_optional(value).SerializeToString()
    return numpy_helper.from_array(np.asarray(value)).SerializeToString()


def main(root: Path) -> None:
    for case in collect_testcases(None):
        data = root / case.name / "test_data_set_0"
        data.mkdir(parents=True)
        onnx.save(case.model, data.parent / "model.onnx")
        inputs, outputs = case.data_sets[0]
        graph = case.model.graph
        sides = ("input", graph.input, inputs), ("output", graph.output, outputs)
        for kind, ports, values in sides:
            for index, (port, value) in enumerate(zip(ports, values, strict=False)):
                (data / f"{kind}_{index}.pb").write_bytes(serialize(value, port))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
