"""The keywords of `optimize`, each of which is a method of Java's `Optimizer.Builder`."""

import logging
import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from lathe import _jvm
from lathe._errors import BadInputError

File = str | os.PathLike[str]


class Settings(TypedDict, total=False):
    """Times are in seconds, and memory in bytes."""

    device: Literal["cpu", "cuda"]
    budget: float
    quick: bool
    relative_l2: float
    allclose: tuple[float, float]
    mismatch_share: float
    allow: Sequence[str]
    max_error: float
    objective: Literal["mean", "p99", "lifecycle"]
    min_speedup: float
    max_setup: float
    max_first_call: float
    max_p99: float
    max_memory: int
    kernels: File
    records: File
    strategy: str
    options: Mapping[str, Mapping[str, object]]
    workers: bool
    timeout: float
    cache: File


def _duration(seconds: float) -> Any:
    return _jvm.java_class("java.time.Duration").ofNanos(math.ceil(float(seconds) * 1e9))


def _constant(enum: str, name: str) -> Any:
    known = {str(each.name()).lower(): each for each in _jvm.java_class(enum).values()}
    if str(name) not in known:
        raise ValueError(f"it must be one of {', '.join(known)}")
    return known[str(name)]


def _allow(builder: Any, precisions: Sequence[str]) -> None:
    for each in [precisions] if isinstance(precisions, str) else precisions:
        builder.allow(_constant("io.lathe.plan.Precision", each))


def _options(builder: Any, options: Mapping[str, Mapping[str, object]]) -> None:
    for provider, values in options.items():
        for key, value in values.items():
            builder.option(provider, key, str(value).lower() if type(value) is bool else str(value))


_SETTERS: dict[str, Callable[[Any, Any], object]] = {
    "device": lambda b, value: b.device(_constant("io.lathe.plan.Device", value)),
    "budget": lambda b, value: b.budget(_duration(value)),
    "quick": lambda b, value: b.quick(value),
    "relative_l2": lambda b, value: b.relativeL2(float(value)),
    "allclose": lambda b, value: b.allclose(*map(float, value)),
    "mismatch_share": lambda b, value: b.mismatchShare(float(value)),
    "allow": _allow,
    "max_error": lambda b, value: b.maxError(float(value)),
    "objective": lambda b, value: b.objective(_constant("io.lathe.policy.Objective", value)),
    "min_speedup": lambda b, value: b.minSpeedup(float(value)),
    "max_setup": lambda b, value: b.maxSetup(_duration(value)),
    "max_first_call": lambda b, value: b.maxFirstCall(_duration(value)),
    "max_p99": lambda b, value: b.maxP99(_duration(value)),
    "max_memory": lambda b, value: b.maxMemory(int(value)),
    "kernels": lambda b, value: b.kernels(_jvm.path(value)),
    "records": lambda b, value: b.records(_jvm.path(value)),
    "strategy": lambda b, value: b.strategy(value),
    "options": _options,
    "workers": lambda b, value: b.workers(value),
    "timeout": lambda b, value: b.timeout(_duration(value)),
    "cache": lambda b, value: b.cache(_jvm.path(value)),
}


def builder_of(settings: Mapping[str, object]) -> Any:
    builder = _jvm.java_class("io.lathe.Optimizer").builder()
    for name, value in settings.items():
        if name not in _SETTERS:
            raise TypeError(f"optimize() has no setting {name!r}; it has {', '.join(_SETTERS)}")
        try:
            _SETTERS[name](builder, value)
        except (TypeError, ValueError, OverflowError, AttributeError) as error:
            reason = str(error).partition("\n")[0]
            raise BadInputError(f"{name} cannot be {value!r}: {reason}") from None
    return builder.progress(_jvm.progress(logging.INFO))
