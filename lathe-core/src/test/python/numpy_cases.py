"""`write DIR` saves arrays in each way that NumPy can; `check DIR` compares Lathe's copies."""

import sys
from pathlib import Path
from typing import Any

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


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
