"""lathe numerics on a pretrained MiniLM, whose file spells out its norms and masks its padding."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

LATHE = Path(__file__).resolve().parents[2] / "lathe"


@pytest.mark.hub
def test_minilm_in_block_floating_point(tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    try:
        model = hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except OSError as error:
        pytest.skip(f"cannot download the model: {error}")
    ids = np.array([[101, 1037, 6919, 2143, 1012, 102], [101, 9643, 1012, 102, 0, 0]])
    mask = np.sign(ids)
    np.savez(tmp_path / "x.npz", input_ids=ids, attention_mask=mask, token_type_ids=0 * ids)

    options = "--modes bfp-approx --input x.npz --out . --collect ^LayerNorm$"
    subprocess.run([LATHE, "numerics", model, *options.split()], cwd=tmp_path, check=True)

    report = json.loads((tmp_path / "numerics.json").read_text())
    assert report["warnings"] == []
    found = {row["op"]: row["layers"] for row in report["approximations"]}
    assert found == {"LayerNorm": 13, "Softmax": 6, "Gelu": 6}
    want, have = (
        np.load(tmp_path / f"activations/{mode}.npz")["last_hidden_state"].astype(np.float64)
        for mode in ("baseline", "bfp-approx")
    )
    sqnr = 10 * np.log10((want**2).sum() / ((want - have) ** 2).sum())
    assert 20 < sqnr < 40
    assert report["layers"][-1]["cumulative_sqnr_db"] == pytest.approx(sqnr)
