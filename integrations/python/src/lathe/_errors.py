"""What can go wrong. The first five are the engine's exceptions of the same names."""

from typing import Any


class LatheError(RuntimeError):
    """The base of all of Lathe's errors."""


class BadInputError(LatheError, ValueError):
    """A module, an argument, a setting or a bundle is at fault."""


class NoPlanError(LatheError):
    """No candidate meets the checks and limits. `report` holds the evidence, if there is any."""

    report: dict[str, Any] | None = None


class OutOfRangeError(LatheError):
    """A queued call left FP16's range. The plan has moved to its wide form: call it again."""


class UnavailableError(LatheError):
    """Java, a driver or a library is missing, or cannot be used in this process."""


class ExportError(LatheError):
    """PyTorch cannot write the module as an ONNX graph."""


class MismatchError(LatheError):
    """The plan's answer is not the module's."""
