"""Pretrained ResNet-50 and MiniLM as ONNX, each with real calls in three separate sets."""

import argparse
import shutil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lathe_bench import real_data
from lathe_bench.inputs import Arrays

SETS = ("calibration", "validation", "test")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_SENTENCES_A_CALL = 8


class Embedder(nn.Module):
    """The mean over a sentence's tokens, normalized, as sentence-transformers has it."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        hidden = self.body(input_ids=input_ids, attention_mask=attention_mask)[0]
        mask = attention_mask.unsqueeze(-1).to(hidden.dtype)
        return nn.functional.normalize((hidden * mask).sum(1) / mask.sum(1))


def _resnet50() -> tuple[nn.Module, list[list[Arrays]]]:
    import timm

    files = real_data.photos()
    # No photograph is in two sets.
    sets = [(files[0::2][:6], 5), (files[0::2][6:], 4), (files[1::2], 8)]
    calls: list[list[Arrays]] = [
        [{"input": crop[None]} for crop in real_data.crops(*each)] for each in sets
    ]
    return timm.create_model("resnet50.a1_in1k", pretrained=True), calls


def _minilm() -> tuple[nn.Module, list[list[Arrays]]]:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    texts = real_data.sentences(48 * _SENTENCES_A_CALL)
    calls: list[Arrays] = []
    for start in range(0, len(texts), _SENTENCES_A_CALL):
        batch = texts[start : start + _SENTENCES_A_CALL]
        tokens = tokenizer(batch, padding="max_length", max_length=48, truncation=True)
        calls.append({key: np.array(tokens[key]) for key in ("input_ids", "attention_mask")})
    body = transformers.AutoModel.from_pretrained(MINILM)
    return Embedder(body), [calls[:16], calls[16:24], calls[24:]]


MODELS = {"resnet50": _resnet50, "minilm": _minilm}


def folder_of(name: str, work: Path) -> Path:
    """Returns the folder with model.onnx, and a folder of npz files for each of SETS."""
    folder = work.resolve() / name
    if not folder.exists():
        _export(name, folder)
    return folder


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument(
        "--work", type=Path, default=Path("build/int8"), help="keeps the models between runs"
    )


def _export(name: str, folder: Path) -> None:
    network, sets = MODELS[name]()
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    for purpose, calls in zip(SETS, sets, strict=True):
        (partial / purpose).mkdir(parents=True)
        for number, call in enumerate(calls):
            np.savez(partial / purpose / f"{number:03}.npz", allow_pickle=False, **call)
    example = sets[0][0]
    torch.onnx.export(
        network.eval(),
        tuple(torch.from_numpy(np.concatenate([x, x])) for x in example.values()),
        partial / "model.onnx",
        input_names=list(example),
        output_names=["output"],
        dynamic_shapes=tuple({0: "batch"} for _ in example),
        external_data=False,
        verbose=False,
    )
    partial.replace(folder)
