"""`write DIR` saves arrays in each way that NumPy can; `check DIR` compares Lathe's copies."""

import sys
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

NUMBERS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


def arrays() -> dict[str, Any]:
    random = np.random.default_rng(0)
    made: dict[str, Any] = {}
    for code in NUMBERS:
        for shape in [(), (0,), (2, 0, 3), (5,), (2, 3, 4)]:
            values = random.uniform(0, 100, shape) + 1j * random.uniform(0, 100, shape)
            values = values if code[0] == "c" else values.real > 50 if code == "?" else values.real
            for byte_order in "<>":
                for axis_order in ("C", "F"):
                    name = f"{byte_order}{code} {shape} {axis_order}"
                    array = np.array(values, dtype=byte_order + code)
                    made[name] = array.T if axis_order == "F" else array
    text = np.array([["", "héllo", "a\0b"], ["\ufeffmark", "😀", " x "]])
    return made | {
        "/layer1/conv:0": text,
        "../größe.npy": np.asfortranarray(text.astype(">U9")),
        "back\\slash/": np.array([b"ab", b""]),
        "": np.array(""),
        "large": random.normal(size=(300, 500)).T,
    }


def write(folder: Path) -> None:
    np.savez(folder / "plain.npz", **arrays())
    np.savez_compressed(folder / "compressed.npz", **arrays())
    np.savez(folder / "nothing.npz")
    for version in (1, 2, 3):
        with (folder / f"version{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, arrays()["large"], version=(version, 0))


def assert_same(copy: Any, original: Any, name: str) -> None:
    if original.dtype.kind in "SU":
        original = original.astype(str)
    else:
        assert copy.dtype == original.dtype.newbyteorder("<"), name
    assert copy.shape == original.shape and np.array_equal(copy, original), name


def check(folder: Path) -> None:
    for file in folder.glob("*.np?"):
        original, copy = np.load(file), np.load(folder / "copies" / file.name)
        if file.suffix == ".npy":
            assert_same(copy, original, file.name)
            continue
        assert copy.files == original.files, file.name
        for name in original.files:
            assert_same(copy[name + ".npy"], original[name + ".npy"], name)


def narrow(folder: Path) -> None:
    """For each narrow float: the value of every code, and numbers with what they round to."""
    tables = {}
    for name in [
        "bfloat16",
        "float8_e4m3fn",
        "float8_e4m3fnuz",
        "float8_e5m2",
        "float8_e5m2fnuz",
        "float8_e8m0fnu",
        "float6_e2m3fn",
        "float6_e3m2fn",
        "float4_e2m1fn",
    ]:
        kind = np.dtype(getattr(ml_dtypes, name))
        codes = np.arange(2 ** ml_dtypes.finfo(kind).bits, dtype=f"u{kind.itemsize}")
        with np.errstate(invalid="ignore"):
            values = codes.view(kind).astype(np.float32)
        steps = np.unique(values[np.isfinite(values)]).astype(np.float64)
        # ml_dtypes rounds the ties of E8M0, which has no fraction to make even, upwards.
        shares = (0.25, 0.75) if "e8m0" in name else (0.25, 0.5, 0.75)
        given = np.concatenate([steps[1:-1] + np.diff(steps)[1:] * s for s in shares])
        onnx_name = name.replace("_", "")
        if "e8m0" in name or not name.startswith("float8"):
            onnx_name = onnx_name.split("fn")[0]
        tables[onnx_name] = values
        tables[onnx_name + " given"] = given.astype(np.float32)
        tables[onnx_name + " rounded"] = given.astype(np.float32).astype(kind).astype(np.float32)
    np.savez(folder / "narrow.npz", **tables)
    np.save(folder / "raw.npy", np.ones(2, ml_dtypes.bfloat16))


if __name__ == "__main__":
    {"write": write, "check": check, "narrow": narrow}[sys.argv[1]](Path(sys.argv[2]))
