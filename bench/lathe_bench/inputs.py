"""Seeded inputs for the suite's models."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lathe_bench.cells import SIDE, Cell

Arrays = dict[str, NDArray[Any]]

VOCABULARY = 30522


def images(batch: int, seed: int, side: int = SIDE) -> NDArray[np.float32]:
    """Smooth noise, a colour offset and fine noise: white noise alone pools to a constant."""
    random = np.random.default_rng(seed)
    knots = 14
    distance = np.linspace(0, knots - 1, side)[:, None] - np.arange(knots)
    bilinear = np.maximum(0, 1 - np.abs(distance)).astype(np.float32)
    smooth = bilinear @ random.standard_normal((batch, 3, knots, knots), np.float32) @ bilinear.T
    colour = random.standard_normal((batch, 3, 1, 1), np.float32)
    fine = random.standard_normal((batch, 3, side, side), np.float32)
    return np.asarray(smooth + 0.5 * colour + 0.25 * fine, np.float32)


def make(cell: Cell, seed: int) -> Arrays:
    """Returns the model's inputs by name, in its order."""
    random = np.random.default_rng(seed)
    if cell.is_cnn and cell.shape[-1] == SIDE:
        return {"input": images(cell.batch, seed)}
    if cell.is_cnn:
        return {"input": random.standard_normal(cell.shape, np.float32)}
    ids = random.integers(VOCABULARY, size=cell.shape)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def write(cell: Cell, folder: Path) -> list[Path]:
    """Returns the files of the cell's two inputs, which it shares with cells of its shape."""
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for seed in (1, 2):
        file = folder / f"{'x'.join(map(str, cell.shape))}-x{seed}.npz"
        if not file.exists():
            partial = file.with_suffix(".partial.npz")
            arrays: dict[str, Any] = make(cell, seed)
            np.savez(partial, **arrays)
            partial.replace(file)
        files.append(file)
    return files


def read(file: Path) -> Arrays:
    with np.load(file) as arrays:
        return dict(arrays)
