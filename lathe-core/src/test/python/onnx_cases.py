"""Judges Lathe's ONNX reader, writer and shape inference by ONNX's own data and ONNX Runtime.

`conformance DIR`, `generated DIR` and `exported DIR` write cases, each as NAME.onnx with its inputs
and expected outputs in NAME.pickle. Lathe copies each model to NAME.out; `check DIR` compares them.
"""

import pickle
import random
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

Values = dict[str, Any]


def save(folder: Path, name: str, model: onnx.ModelProto, feeds: Values, expected: Values) -> None:
    onnx.save(model, folder / f"{name}.onnx")
    (folder / f"{name}.pickle").write_bytes(pickle.dumps((feeds, expected)))


def to_array(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def variants(model: onnx.ModelProto, feeds: Values) -> Iterator[tuple[str, onnx.ModelProto]]:
    """Rules know more when operands such as axes are constant, and less when sizes are symbols."""
    yield "plain", model
    variant = onnx.ModelProto()
    variant.CopyFrom(model)
    variant.ir_version = max(variant.ir_version, 4)
    for value in list(variant.graph.input)[1:]:
        if value.type.HasField("tensor_type"):
            variant.graph.initializer.append(numpy_helper.from_array(feeds[value.name], value.name))
            variant.graph.input.remove(value)
    if len(variant.graph.input) < len(model.graph.input):
        yield "constant", variant
    for value in variant.graph.input[:1]:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            dim.dim_param = f"axis{axis}"
    yield "symbolic", variant


def conformance(folder: Path) -> None:
    from onnx.backend.test.case.node import collect_testcases

    for case in collect_testcases():
        model: Any = case.model
        data_sets: Any = case.data_sets
        feeds, expected = (
            {port.name: to_array(value) for port, value in zip(ports, values, strict=False)}
            for ports, values in zip(
                (model.graph.input, model.graph.output), data_sets[0], strict=True
            )
        )
        for label, variant in variants(model, feeds):
            save(folder, f"{case.name}.{label}", variant, feeds, expected)


def draw(rng: random.Random) -> tuple[str, list[Any], Values]:
    """Returns an operator, its constant operands and its attributes, for an input of 1x2xHxW."""

    def ints(low: int, high: int, count: int = 2) -> list[int]:
        return [rng.randint(low, high) for _ in range(count)]

    op = rng.choice(["Conv", "ConvTranspose", "MaxPool", "AveragePool", "Slice", "Resize"])
    if op == "Slice":
        bounds = [*range(-13, 14), 2**31 - 1, 2**63 - 1, -(2**63)]
        starts, ends = rng.choices(bounds, k=2), rng.choices(bounds, k=2)
        return op, [starts, ends, [-1, 2], rng.choices([-3, -1, 1, 2, 5], k=2)], {}
    if op == "Resize":
        scales = [1, 1, *(tenths / 10 for tenths in ints(3, 30))]
        return op, [np.float32([]), np.float32(scales)], {}
    kernel = ints(1, 4)
    attributes: Values = {"strides": ints(1, 4), "dilations": rng.choice([[1, 1], ints(1, 2)])}
    if rng.random() < 0.5:
        attributes["pads"] = [rng.randrange(size) for size in kernel * 2]
    else:
        attributes["auto_pad"] = rng.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])
    if op.endswith("Pool"):
        return op, [], attributes | {"kernel_shape": kernel, "ceil_mode": rng.randint(0, 1)}
    if op == "ConvTranspose":
        attributes["output_padding"] = [rng.randrange(size) for size in attributes["strides"]]
    return op, [np.ones((2, 2, *kernel), np.float32)], attributes


def generated(folder: Path) -> None:
    """Explores the corners of the operators whose sizes take rounding and clamping."""
    rng = random.Random(1)
    for index in range(1500):
        op, constants, attributes = draw(rng)
        x = np.ones((1, 2, rng.randint(1, 12), rng.randint(1, 12)), np.float32)
        weights = [numpy_helper.from_array(np.array(c), f"c{i}") for i, c in enumerate(constants)]
        graph = helper.make_graph(
            [helper.make_node(op, ["x", *(w.name for w in weights)], ["y"], **attributes)],
            "generated",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, x.shape)],
            [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [None] * 4)],
            weights,
        )
        opsets = [helper.make_opsetid("", rng.choice([19, 22]))]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        for label, variant in variants(model, {"x": x}):
            save(folder, f"{op}{index}.{label}", variant, {"x": x}, {})


def exported(folder: Path) -> None:
    import torch
    from torchvision import models

    encoder = torch.nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True)
    decoder = torch.nn.Sequential(
        torch.nn.ReflectionPad2d((1, 2, 0, 1)),
        torch.nn.ConvTranspose2d(3, 8, 3, stride=2, padding=1, output_padding=1),
        torch.nn.GroupNorm(2, 8),
        torch.nn.PixelShuffle(2),
        torch.nn.Upsample(scale_factor=1.5, mode="bilinear"),
        torch.nn.MaxPool2d(3, stride=2, ceil_mode=True),
    )
    networks = {
        "resnet": (models.ResNet(models.resnet.Bottleneck, [1, 1, 1, 1]), (3, 65, 65)),
        "mobilenet": (models.mobilenet_v3_small(), (3, 64, 64)),
        "densenet": (models.DenseNet(8, (2, 2), 16), (3, 64, 64)),
        "vit": (models.VisionTransformer(32, 8, 1, 4, 32, 64), (3, 32, 32)),
        "encoder": (torch.nn.Sequential(encoder), (7, 32)),
        "decoder": (decoder, (3, 9, 11)),
    }
    for name, (network, shape) in networks.items():
        for dynamo in (False, True):
            file = folder / f"{name}.{'dynamo' if dynamo else 'torchscript'}.onnx"
            batch: Values = (
                {"dynamic_shapes": ({0: torch.export.Dim("batch")},)}
                if dynamo
                else {"dynamic_axes": {"x": {0: "batch"}}}
            )
            traced = (torch.randn(2, *shape),)
            torch.onnx.export(
                network.eval(), traced, file, input_names=["x"], dynamo=dynamo, **batch
            )
            feeds = {"x": torch.randn(5, *shape).numpy()}
            file.with_suffix(".pickle").write_bytes(pickle.dumps((feeds, {})))


def run(model: onnx.ModelProto, feeds: Values) -> Values:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options)
    results = session.run(None, {port.name: feeds[port.name] for port in session.get_inputs()})
    return {port.name: value for port, value in zip(session.get_outputs(), results, strict=True)}


def try_run(model: onnx.ModelProto, feeds: Values) -> Values:
    try:
        return run(model, feeds)
    except Exception:  # ONNX Runtime lacks some operators and types, and has no common error class.
        return {}


def with_every_value_as_output(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    del copy.graph.output[:], copy.graph.value_info[:]
    for node in copy.graph.node:
        copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in node.output if name)
    return copy


def tensor_meaning(tensor: onnx.TensorProto) -> Any:
    array = numpy_helper.to_array(tensor)
    contents = array.tolist() if array.dtype == object else array.tobytes()
    return tensor.data_type, array.shape, contents


def attribute_meaning(attribute: onnx.AttributeProto) -> Any:
    if attribute.HasField("t"):
        return tensor_meaning(attribute.t)
    if attribute.HasField("g"):
        return graph_meaning(attribute.g)
    return attribute.type, repr(helper.get_attribute_value(attribute))


def graph_meaning(graph: onnx.GraphProto) -> Any:
    nodes = [
        (
            (node.domain, node.op_type, node.overload, list(node.input), list(node.output)),
            {attribute.name: attribute_meaning(attribute) for attribute in node.attribute},
        )
        for node in graph.node
    ]
    weights = {tensor.name: tensor_meaning(tensor) for tensor in graph.initializer}
    return nodes, weights, [v.name for v in graph.input], [v.name for v in graph.output]


def check_types(model: onnx.ModelProto, actual: Values, tally: Counter[str]) -> None:
    symbols: dict[str, int] = {}
    for info in [*model.graph.input, *model.graph.value_info, *model.graph.output]:
        value, claimed = actual.get(info.name), info.type.tensor_type
        if not isinstance(value, np.ndarray) or not claimed.elem_type:
            continue
        fault = f"{info.name} is {value.dtype}{value.shape}, not {helper.printable_type(info.type)}"
        dtype = helper.tensor_dtype_to_np_dtype(claimed.elem_type)
        # ONNX Runtime hands back the types that NumPy lacks as bytes.
        assert dtype in (value.dtype, object) or dtype.isbuiltin != 1, fault
        known = claimed.HasField("shape")
        assert not known or len(claimed.shape.dim) == value.ndim, fault
        for dim, size in zip(claimed.shape.dim, value.shape, strict=False):
            if dim.HasField("dim_value"):
                assert dim.dim_value == size, fault
            elif dim.dim_param:
                assert symbols.setdefault(dim.dim_param, size) == size, fault
            else:
                known = False
        if info not in model.graph.input:
            tally["known" if known else "unknown"] += 1


def check_case(file: Path, tally: Counter[str]) -> None:
    original, copy = onnx.load(file), onnx.load(file.with_suffix(".out"), format="protobuf")
    feeds, expected = pickle.loads(file.with_suffix(".pickle").read_bytes())
    assert graph_meaning(copy.graph) == graph_meaning(original.graph), "the graph changed"
    assert copy.functions == original.functions, "the functions changed"
    onnx.checker.check_model(copy)
    values = try_run(with_every_value_as_output(original), feeds)
    tally["ran"] += bool(values)
    check_types(copy, feeds | values | expected, tally)


def check(folder: Path) -> None:
    tally: Counter[str] = Counter()
    faults = []
    for file in sorted(folder.glob("*.onnx")):
        try:
            check_case(file, tally)
        except Exception as error:  # One report lists every case at fault.
            faults.append(f"{file.name}: {error}")
    print("\n".join(faults) or " ".join(f"{key}={count}" for key, count in tally.items()))
    sys.exit(bool(faults))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    ort.set_default_logger_severity(4)
    commands = {command.__name__: command for command in (conformance, generated, exported, check)}
    commands[sys.argv[1]](Path(sys.argv[2]))
