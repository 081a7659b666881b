"""Measures Lathe on a GPU at sizes that it has not seen. See docs/performance.md."""

import argparse
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lathe_bench import inputs, networks, parity
from lathe_bench.export import write_model
from lathe_bench.inputs import Arrays
from lathe_bench.lathe_side import Launcher, find_json
from lathe_bench.packed_peer import PackedPeer

_BENCHMARK = "io.lathe.internal.cuda.bench.SizesBenchmark"
_PASSES = 7
_RAGGED_BATCHES = 100


def text_call(lengths: Sequence[int], random: np.random.Generator) -> Arrays:
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    ids = random.integers(inputs.VOCABULARY, size=mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask}


def ragged_calls() -> list[Arrays]:
    """Batches of 32 passages of log-normal lengths, with a median of 90 tokens."""
    lengths = np.random.default_rng(5).lognormal(np.log(90), 0.7, (_RAGGED_BATCHES, 32))
    random = np.random.default_rng(1)
    return [text_call(row, random) for row in lengths.round().clip(4, 512).astype(int).tolist()]


def drawn_calls(model: str, count: int) -> list[Arrays]:
    random = np.random.default_rng(7)
    if model in networks.ENCODERS:
        shapes = random.integers((1, 8), (33, 513), (count, 2)).tolist()
        return [text_call([length] * batch, random) for batch, length in shapes]
    shapes = random.integers((1, 3, 160, 160), (33, 4, 321, 321), (count, 4))
    return [{"input": random.standard_normal(shape, np.float32)} for shape in shapes]


class Subject:
    """One model with all its sizes open, and its files."""

    def __init__(self, model: str, work: Path) -> None:
        self.model, self.folder, self.launcher = model, work / model, Launcher.find()
        if not (self.folder / "onnx").exists():
            write_model(model, self.folder / "onnx", all_sizes=True)

    def save(self, name: str, calls: list[Arrays]) -> list[Path]:
        files = [self.folder / f"{name}-{index}.npz" for index in range(len(calls))]
        for file, call in zip(files, calls, strict=True):
            arrays: dict[str, Any] = call
            np.savez(file, **arrays)
        return files

    def optimize(self, name: str, *options: str | Path) -> Path:
        bundle = self.folder / name
        if not bundle.exists():
            command = [self.launcher.lathe, "optimize", self.folder / "onnx/model.onnx", *options]
            subprocess.run([*command, "--device", "cuda", "--out", bundle], check=True)
        return bundle

    def for_range(self) -> Path:
        if self.model in networks.ENCODERS:
            return self.optimize("range", "--shape", "input_ids=1..32x8..512", "--ignore-padding")
        return self.optimize("range", "--shape", "input=1..32x3x160..320x160..320")

    def alone(self, files: list[Path]) -> list[float]:
        """Returns the milliseconds of each call in a plan that is tuned for it alone."""
        return list(self.time("alone", self.folder / "onnx/model.onnx", files)["device_ms"])

    def time(self, mode: str, bundle: Path, files: list[Path]) -> dict[str, Any]:
        command: list[str | Path] = [
            self.launcher.java,
            _BENCHMARK,
            mode,
            bundle,
            self.folder,
            *files,
        ]
        return find_json(subprocess.check_output(command, text=True))


@torch.no_grad()
def _reference(network: torch.nn.Module, call: Arrays) -> Arrays:
    hidden = network(*(torch.from_numpy(each).cuda() for each in call.values())).cpu().numpy()
    return {networks.OUTPUT: hidden * call["attention_mask"][..., None]}


def _parity(outputs: list[Arrays], references: list[Arrays]) -> float:
    error = max(
        parity.relative_l2(actual[networks.OUTPUT], expected[networks.OUTPUT])
        for actual, expected in zip(outputs, references, strict=True)
    )
    if not error <= parity.TOLERANCE:
        raise parity.ParityError(f"relative L2 error {error:.2e} is over {parity.TOLERANCE:g}")
    return error


def ragged(subject: Subject) -> str:
    calls = ragged_calls()
    bundle = subject.for_range()
    network = networks.build(subject.model).cuda()
    references = [_reference(network, call) for call in calls[:2]]
    peer = PackedPeer(network.bert, calls)
    _parity([{networks.OUTPUT: peer.output(index)} for index in (0, 1)], references)
    before = [peer.pass_ms() for _ in range(_PASSES)]
    passes = subject.time("stream", bundle, subject.save("ragged", calls))["passes_ms"]
    theirs = statistics.median(before + [peer.pass_ms() for _ in range(_PASSES)])
    error = _parity(parity.read_outputs(subject.folder), references)
    tokens = sum(int(call["attention_mask"].sum()) for call in calls)
    first, later = passes[0], statistics.median(passes[1:])
    return (
        f"{subject.model}, tokens a second: peer {1e3 * tokens / theirs:,.0f};"
        f" Lathe {1e3 * tokens / first:,.0f} on its first pass ({theirs / first:.2f}x)"
        f" and {1e3 * tokens / later:,.0f} later ({theirs / later:.2f}x); error {error:.1e}"
    )


def unseen(subject: Subject, count: int, tuned: int) -> str:
    calls = drawn_calls(subject.model, count)
    files = subject.save("drawn", calls)
    timed = subject.time("each", subject.for_range(), files)
    extra = [call["first_ms"] - call["second_ms"] for call in timed["calls"]]
    lines = [
        f"{subject.model} opens in {timed['open_ms']:.0f} ms; a first call takes"
        f" {statistics.median(extra):.2f} ms more than the second, and {max(extra):.2f} at worst"
    ]
    for call, general, own in zip(
        calls, timed["calls"], subject.alone(files[:tuned]), strict=False
    ):
        shape, took = next(iter(call.values())).shape, general["device_ms"]
        lines.append(f"  {shape}: {took:.3f} ms, {took / own:.2f}x a plan of its own")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["optimize", "ragged", "unseen"])
    parser.add_argument("model", help="minilm_l6, bert_base or one of the suite's CNNs")
    parser.add_argument("--work", type=Path, required=True, help="keeps models and bundles")
    parser.add_argument("--calls", type=int, default=24, help="how many sizes `unseen` draws")
    parser.add_argument("--tuned", type=int, default=0, help="how many get a plan of their own")
    options = parser.parse_args()
    subject = Subject(options.model, options.work)
    if options.what == "optimize":
        subject.for_range()
    elif options.what == "ragged":
        print(ragged(subject))
    else:
        print(unseen(subject, options.calls, options.tuned))
