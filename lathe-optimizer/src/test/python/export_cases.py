"""Judges `lathe export` by Python's onnxruntime, its converter's tools and its manual."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime.tools.mobile_helpers import usability_checker
from onnxruntime.tools.ort_format_model import create_config_from_models
from onnxruntime.tools.reduced_build_config_parser import parse_config

MANUAL = {
    "NNAPI": "nnapi_supported_ops.md",
    "Core ML (ML Program)": "coreml_supported_mlprogram_ops.md",
    "Core ML (NeuralNetwork)": "coreml_supported_neuralnetwork_ops.md",
}


def kernels(config):
    required, _ = parse_config(str(config))
    return {
        (domain, opset, op)
        for domain, opsets in required.items()
        for opset, ops in opsets.items()
        for op in ops
    }


def kernels_of(file):
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "config"
        create_config_from_models([file], config, enable_type_reduction=False)
        return kernels(config)


def run(file, inputs):
    options = ort.SessionOptions()
    options.add_session_config_entry("session.enable_saved_runtime_optimizations", "1")
    return ort.InferenceSession(file, options).run(None, inputs)[0].astype(np.float64)


def check_export(folder):
    report = json.loads((folder / "export.json").read_text())
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    inputs = dict(np.load(folder.with_suffix(".npz")))
    expected = run(folder.with_suffix(".onnx"), inputs)
    for file in report["files"]:
        got = run(folder / file["name"], inputs)
        error = np.linalg.norm(got - expected) / np.linalg.norm(expected)
        assert error <= 2 * file["relative_l2"] + 1e-5, (folder, file, error)
        assert (folder / file["name"]).stat().st_size == file["bytes"]

    listed = kernels(folder / "required_operators.config")
    used = kernels_of(folder / "model.ort")
    assert not any("nchwc" in domain for domain, _, _ in used), used
    if report["ort_style"] == "fixed":
        assert listed == used, (folder, listed ^ used)
    else:
        assert listed - used == {("com.microsoft", 1, "FusedConv")}, listed - used
        assert used <= listed, used - listed


def check_partitions(folder):
    """ONNX Runtime's checker looks at operators and shapes alone, and so agrees on plain models."""
    report = json.loads((folder / "export.json").read_text())
    model = onnx.shape_inference.infer_shapes(onnx.load(folder / "model.onnx"))
    for ours in report["coverage"]:
        if ours["accelerator"] in MANUAL:
            page = MANUAL[ours["accelerator"]]
            theirs = usability_checker.check_coreml_partitions(model, True, page)
            assert ours["supported_nodes"] == theirs.num_supported_nodes, ours
            assert ours["partitions"] == theirs.num_partitions, ours


def check_operators(file):
    ours = json.loads(file.read_text())
    for accelerator, page in MANUAL.items():
        text = (Path(usability_checker.__file__).parent / page).read_text()
        names = [line.split("|")[1] for line in text.splitlines() if line.startswith("|")][2:]
        listed = {name.lower().removeprefix("ai.onnx").lstrip(":.") for name in names}
        known = {name.lower() for name in ours[accelerator]}
        assert known == listed, (accelerator, known ^ listed)


def main():
    root = Path(sys.argv[2])
    for report in sorted(root.glob("*/export.json")):
        check_export(report.parent)
        print("checked", report.parent.name)
    check_partitions(root / "fp32")
    check_operators(root / "operators.json")


if __name__ == "__main__":
    main()
