"""Checks outputs against those of eager FP32."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lathe_bench import inputs
from lathe_bench.inputs import Arrays

TOLERANCE = 1e-2
# What `lathe optimize --allow` holds a lossy plan to.
LOSSY_TOLERANCE = 1e-1


class ParityError(Exception):
    pass


def read_outputs(folder: Path) -> list[Arrays]:
    return [inputs.read(folder / name) for name in ("y1.npz", "y2.npz")]


def relative_l2(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    wide = expected.astype(np.float64)
    return float(np.linalg.norm(actual.astype(np.float64) - wide) / np.linalg.norm(wide))


def check(
    outputs: Sequence[Arrays], reference: Sequence[Arrays], tolerance: float = TOLERANCE
) -> float:
    """Returns the largest relative L2 error over both inputs, if it is within the tolerance."""
    _require_alive(reference[0], reference[1], tolerance)
    errors = []
    for actual, expected in zip(outputs, reference, strict=True):
        if list(actual) != list(expected):
            raise ParityError(f"the outputs are {list(actual)}, not {list(expected)}")
        for name, value in actual.items():
            if value.shape != expected[name].shape:
                raise ParityError(f"{name} has shape {value.shape}, not {expected[name].shape}")
            if not np.isfinite(value).all():
                raise ParityError(f"{name} has a NaN or an infinity")
            errors.append(relative_l2(value, expected[name]))
    if max(errors) > tolerance:
        raise ParityError(f"relative L2 error {max(errors):.2e} is over {tolerance:g}")
    return max(errors)


def _require_alive(first: Arrays, second: Arrays, tolerance: float) -> None:
    for name, value in first.items():
        if not all(np.isfinite(y).all() and y.any() for y in (value, second[name])):
            raise ParityError(f"the reference's {name} is all zero or not finite")
        # Any closer, and one answer could be within the tolerance of both.
        if relative_l2(second[name], value) <= 2 * tolerance / (1 - tolerance):
            raise ParityError(f"the reference's {name} hardly depends on the input")
