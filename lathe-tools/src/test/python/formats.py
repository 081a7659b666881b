"""Writes values, and what ml_dtypes and NumPy round them to, for FormatsTest."""

import sys
from pathlib import Path

import ml_dtypes
import numpy as np

TYPES = {
    "FP16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "E4M3FN": ml_dtypes.float8_e4m3fn,
    "E5M2": ml_dtypes.float8_e5m2,
}


def edges():
    """Every value and tie of every format has its low 12 bits clear. Each comes with neighbours."""
    grid = np.arange(1 << 20, dtype=np.uint32) << 12
    return np.concatenate([grid - 1, grid, grid + 1]).view(np.float32)


def blocks(values, bits, size, axis):
    def one(block):
        _, exponent = np.frexp(np.abs(block).max(axis, keepdims=True))
        step = np.ldexp(1.0, exponent - (bits - 1))
        limit = 2 ** (bits - 1) - 1
        return np.clip(np.rint(block / step), -limit, limit) * step

    parts = np.split(values, range(size, values.shape[axis], size), axis)
    return np.concatenate([one(part) for part in parts], axis).astype(np.float32)


def write(folder):
    random = np.random.default_rng(0)
    shape = (20, 70, 130)
    normal = (random.normal(size=shape) * np.exp(random.normal(size=shape))).astype(np.float32)
    cases = {"edges": edges(), "normal": normal}
    for name, dtype in TYPES.items():
        cases[name] = cases["edges"].astype(dtype).astype(np.float32)
    for name in ("E4M3FN", "E5M2"):
        scale = np.abs(normal).max() / np.float32(ml_dtypes.finfo(TYPES[name]).max)
        cases[f"scaled {name}"] = (normal / scale).astype(TYPES[name]).astype(np.float32) * scale
    for bits, size in ((8, 64), (4, 16)):
        for axis in range(3):
            cases[f"block {bits} {size} {axis}"] = blocks(normal, bits, size, axis)
    np.savez(folder / "formats.npz", **cases)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        {"write": write}[sys.argv[1]](Path(sys.argv[2]))
