"""Runs a PyTorch module on the fastest plan that Lathe's engine finds and verifies."""

from lathe._calls import Case
from lathe._errors import (
    BadInputError,
    ExportError,
    LatheError,
    MismatchError,
    NoPlanError,
    OutOfRangeError,
    UnavailableError,
)
from lathe._java import class_path
from lathe._joint import export_joint
from lathe._module import OptimizedModule, load
from lathe._optimize import optimize
from lathe._report import Report

__all__ = [
    "BadInputError",
    "Case",
    "ExportError",
    "LatheError",
    "MismatchError",
    "NoPlanError",
    "OptimizedModule",
    "OutOfRangeError",
    "Report",
    "UnavailableError",
    "class_path",
    "export_joint",
    "load",
    "optimize",
]
