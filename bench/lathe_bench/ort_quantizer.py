"""The peers: what ONNX Runtime's own Python quantizer makes of a model, in its best-known ways."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from onnxruntime import quantization as q
from onnxruntime.quantization.shape_inference import quant_pre_process

from lathe_bench.inputs import Arrays


class _Reader(q.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, calls: list[Arrays]) -> None:
        self._calls = iter(calls)

    def get_next(self) -> Arrays | None:
        return next(self._calls, None)


def _whole(file: Path, make: Callable[[Path], None]) -> None:
    """Leaves no half-written file for a later run to keep."""
    draft = file.with_suffix(".partial.onnx")
    make(draft)
    draft.replace(file)


def quantize(model: Path, calls: list[Arrays], folder: Path, *, static: bool) -> dict[str, Path]:
    """Returns each variant's file. Those that are in the folder already are kept."""
    folder.mkdir(exist_ok=True)
    prepared = folder / "prepared.onnx"
    if not prepared.exists():
        _whole(prepared, partial(quant_pre_process, model, skip_symbolic_shape=True))

    def calibrated(method: q.CalibrationMethod, out: Path, **options: object) -> None:
        q.quantize_static(prepared, out, _Reader(calls), calibrate_method=method, **options)

    # Its manual advises these for x86 without VNNI: seven-bit weights, or unsigned ones.
    safe = {
        "7-bit": {"per_channel": True, "reduce_range": True, "weight_type": q.QuantType.QInt8},
        "u8u8": {"per_channel": True, "weight_type": q.QuantType.QUInt8},
    }
    makers: dict[str, Callable[[Path], None]] = {}
    if static:
        makers["default"] = partial(calibrated, q.CalibrationMethod.MinMax)
        for method in (q.CalibrationMethod.MinMax, q.CalibrationMethod.Percentile):
            for name, options in safe.items():
                makers[f"{method.name.lower()}-{name}"] = partial(
                    calibrated, method, activation_type=q.QuantType.QUInt8, **options
                )
    else:
        makers["default"] = partial(q.quantize_dynamic, prepared)
        for name, options in safe.items():
            makers[name] = partial(q.quantize_dynamic, prepared, **options)
    files = {name: folder / f"{name}.onnx" for name in makers}
    for name, make in makers.items():
        if not files[name].exists():
            _whole(files[name], make)
    return files
