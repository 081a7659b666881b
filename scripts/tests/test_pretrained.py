"""A pretrained ResNet-50 through ./lathe, compared with PyTorch."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lathe_bench.inputs import images
from lathe_bench.parity import relative_l2

LATHE = Path(__file__).resolve().parents[2] / "lathe"


@pytest.mark.hub
@pytest.mark.filterwarnings("ignore")
def test_resnet50_gives_pytorchs_answers(tmp_path):
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    try:
        network = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    except OSError as error:
        pytest.skip(f"cannot download the model: {error}")
    torch.onnx.export(
        network,
        (torch.from_numpy(images(2, seed=0)),),
        tmp_path / "resnet50.onnx",
        input_names=["input"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
    )

    def lathe(command):
        subprocess.run([LATHE, *command.split()], cwd=tmp_path, check=True)

    lathe("optimize resnet50.onnx --shape input=1x3x224x224 --device cpu --out bundle")
    report = json.loads((tmp_path / "bundle/report.json").read_text())
    assert report["baseline"] == "ort-default"
    assert {c["name"]: c["status"] for c in report["candidates"]}["ort-tuned"] == "valid"

    for seed in (1, 2):
        x = images(1, seed)
        np.savez(tmp_path / "x.npz", input=x)
        lathe("run bundle --input x.npz --output y.npz")
        actual = np.load(tmp_path / "y.npz")["logits"]
        with torch.no_grad():
            expected = network(torch.from_numpy(x)).numpy()
        assert actual.shape == (1, 1000)
        assert relative_l2(actual, expected) <= 1e-4
        assert actual.argmax() == expected.argmax()
