"""Pretrained text encoders through ./lathe, on real sentences, on the GPU where there is one."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lathe_bench.parity import relative_l2

LATHE = Path(__file__).resolve().parents[2] / "lathe"
MINILM = "Xenova/all-MiniLM-L6-v2"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

WORKLOAD = ["A wonderful film.", "The plot dragged, and the acting was painful to sit through."]
UNPLANNED = [
    "Awful.",
    "I loved every minute of it, from the quiet opening to a finale that had us all cheering.",
    "The soup arrived cold and the waiter was rude.",
]

pytestmark = [pytest.mark.hub, pytest.mark.filterwarnings("ignore")]


def minilm(_folder):
    """The published opset-11 file, in which every norm is spelt out."""
    hub = pytest.importorskip("huggingface_hub")
    return Path(hub.hf_hub_download(MINILM, "onnx/model.onnx"))


def distilbert(folder):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    network = transformers.AutoModelForSequenceClassification.from_pretrained(DISTILBERT).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILBERT)
    sample = tokenizer(WORKLOAD, padding=True, return_tensors="pt")
    torch.onnx.export(
        network,
        (sample["input_ids"], sample["attention_mask"]),
        folder / "distilbert.onnx",
        input_names=["input_ids", "attention_mask"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch", 1: "sequence"},) * 2,
    )
    return folder / "distilbert.onnx"


def unoptimized(model):
    ort = pytest.importorskip("onnxruntime")
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize(
    ("name", "fetch"),
    [("sentence-transformers/all-MiniLM-L6-v2", minilm), (DISTILBERT, distilbert)],
)
def test_padded_sentences_get_the_originals_results(name, fetch, tmp_path):
    onnx, transformers = pytest.importorskip("onnx"), pytest.importorskip("transformers")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = fetch(tmp_path)
    except OSError as error:
        pytest.skip(f"cannot download the model: {error}")
    original = unoptimized(model)
    output = original.get_outputs()[0].name

    def lathe(*command):
        subprocess.run([LATHE, *command], cwd=tmp_path, check=True)

    def save(sentences):
        encoded = tokenizer(
            sentences, padding=True, return_token_type_ids=True, return_tensors="np"
        )
        assert not encoded["attention_mask"].all()
        inputs = {port.name: encoded[port.name] for port in original.get_inputs()}
        np.savez(tmp_path / "x.npz", **inputs)
        return inputs

    save(WORKLOAD)
    lathe("optimize", model, "--input", "x.npz", "--budget", "2s", "--out", "bundle")
    report = json.loads((tmp_path / "bundle/report.json").read_text())
    assert {c["status"] for c in report["candidates"]} <= {"valid", "unavailable"}
    winner = next(c for c in report["candidates"] if c["name"] == report["selected"])

    lathe("rewrite", model, "--precision", "fp16", "--out", "half.onnx")
    onnx.checker.check_model(tmp_path / "half.onnx", full_check=True)
    half = unoptimized(tmp_path / "half.onnx")
    weights = onnx.load(model).ByteSize()
    assert (tmp_path / "half.onnx").stat().st_size < 0.52 * weights

    for sentences, positive in ((WORKLOAD, [1, 0]), (UNPLANNED, [0, 1, 0])):
        inputs = save(sentences)
        [expected] = original.run([output], inputs)
        lathe("run", "bundle", "--input", "x.npz", "--output", "y.npz")
        for actual, limit in (
            (np.load(tmp_path / "y.npz")[output], 1e-4 if winner["precision"] == "fp32" else 1e-2),
            (half.run([output], inputs)[0], 1e-2),
        ):
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
            for got, want in zip(actual, expected, strict=True):
                assert relative_l2(got, want) <= limit
            if name == DISTILBERT:
                assert actual.argmax(axis=1).tolist() == positive
