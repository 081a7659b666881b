"""`transformer_files.py NAMES FOLDER` exports models of the benchmark's zoo, or fetches MiniLM."""

import shutil
import sys
from pathlib import Path

import numpy as np

UNREACHABLE = 77


def fetch_minilm(folder):
    from huggingface_hub import errors, hf_hub_download

    try:
        file = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        print(f"Hugging Face is out of reach: {error}")
        return UNREACHABLE
    shutil.copyfile(file, folder / "minilm-hub.onnx")
    mask = (np.arange(21) < np.array([[21], [9], [0]])).astype(np.int64)
    ids = np.random.default_rng(1).integers(1000, 20000, mask.shape) * mask
    np.savez(folder / "minilm.npz", input_ids=ids, attention_mask=mask, token_type_ids=0 * ids)
    return 0


def export(names, folder):
    sys.path.insert(0, str(Path(__file__).resolve().parents[4] / "bench"))
    from lathe_bench import architectures, export_zoo

    for name in names:
        family, attention = name.split("-")
        if family == "vit":
            architecture = architectures.vision(
                family, attention=attention, **architectures.LAYERS, image_size=64
            )
        else:
            shared = {"num_key_value_heads": 2} if family == "llama" else {}
            architecture = architectures.text(family, attention=attention, **shared)
        for exporter in ("ts", "dynamo"):
            export_zoo.export(architecture, folder / f"{name}-{exporter}.onnx", exporter)
        shutil.copyfile(folder / f"{name}-ts.sample.npz", folder / f"{name}.npz")
    return 0


if __name__ == "__main__":
    what, folder = sys.argv[1], Path(sys.argv[2])
    sys.exit(fetch_minilm(folder) if what == "minilm" else export(what.split(","), folder))
