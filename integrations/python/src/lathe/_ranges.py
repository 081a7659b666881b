"""The sizes that a case's tensors take, and the names under which an export leaves them open."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import torch

from lathe import _jvm
from lathe._calls import Range
from lathe._errors import BadInputError
from lathe._interface import Port, Shapes

#: The sizes of each axis of each input.
Sizes: TypeAlias = list[list[range]]
#: The name of each open axis of each input, by its index.
Axes: TypeAlias = list[dict[int, str]]

#: A batch is left open if the export holds for every size up to this one.
_FREE_BATCH = 256


def sizes_of(
    given: Mapping[str, Range], ports: Sequence[Port], tensors: Sequence[torch.Tensor]
) -> Sizes:
    """An input without a range follows those that match it on an axis in the example."""
    examples = {port.name: tensor.shape for port, tensor in zip(ports, tensors, strict=True)}
    named, leaders = {}, {}
    for name, spelled in given.items():
        if name not in examples:
            raise BadInputError(f"there is no input {name!r} for a range, only {list(examples)}")
        named[name], shape = _parse(name, spelled), examples[name]
        if len(named[name]) != len(shape):
            raise BadInputError(f"the range of {name} must have {len(shape)} axes, as it has")
        for axis, sizes in enumerate(named[name]):
            if len(sizes) == 1 and sizes[0] != shape[axis]:
                raise BadInputError(
                    f"the range of {name} fixes axis {axis} at {sizes[0]}, "
                    f"but the example has {shape[axis]}"
                )
            leaders[axis, shape[axis], len(shape) if axis else 0] = sizes
    return [
        named.get(name)
        or [
            leaders.get((axis, size, len(shape) if axis else 0), range(size, size + 1))
            for axis, size in enumerate(shape)
        ]
        for name, shape in examples.items()
    ]


def _parse(name: str, spelled: Range) -> list[range]:
    def axis_text(axis: object) -> str:
        if isinstance(axis, range) and axis:
            return f"{axis[0]}..{axis[-1]}:{axis.step}"
        return "..".join(map(str, axis)) if isinstance(axis, tuple | list) else str(axis)

    text = "x".join(map(axis_text, spelled)) if isinstance(spelled, tuple | list) else str(spelled)
    try:
        with _jvm.translated():
            axes = _jvm.java_class("io.lathe.tensor.ShapeRange").parse(text).axes()
    except BadInputError as error:
        raise BadInputError(f"in the range of {name}, {error}") from None
    return [range(int(each.min()), int(each.max()) + 1, int(each.step())) for each in axes]


def varies(sizes: Sizes) -> bool:
    return any(len(axis) > 1 for axes in sizes for axis in axes)


def java_range(axes: Sequence[range]) -> Any:
    text = "x".join(f"{axis[0]}..{axis[-1]}:{axis.step}" for axis in axes)
    return _jvm.java_class("io.lathe.tensor.ShapeRange").parse(text)


def with_free_batch(cases: Sequence[Sizes]) -> list[list[Sizes]]:
    """Returns the ways to open a batch that is the same in all cases, the likeliest first."""
    firsts = [{axes[0] for axes in each if axes} for each in zip(*cases, strict=True)]
    batch = next(filter(None, firsts), set())
    if len(batch) != 1 or len(size := next(iter(batch))) > 1:
        return []
    free = range(min(size[0], 1), max(size[0], _FREE_BATCH) + 1)

    def opened(least_rank: int) -> list[Sizes]:
        return [
            [
                [free, *axes[1:]] if first == batch and len(axes) >= least_rank else axes
                for axes, first in zip(case, firsts, strict=True)
            ]
            for case in cases
        ]

    # A vector may be as long as the batch by chance.
    every, matrices = opened(1), opened(2)
    return [every] if matrices in (every, list(cases)) else [every, matrices]


def open_axes(cases: Sequence[Sizes], ports: Sequence[Port]) -> Axes:
    """Names the axes that vary, and gives one name to those that vary alike."""
    names: dict[object, str] = {}
    axes: Axes = []
    for port, in_cases in zip(ports, zip(*cases, strict=True), strict=True):
        if len({len(each) for each in in_cases}) > 1:
            raise BadInputError(f"{port.name} must have the same number of axes in every case")
        axes.append({})
        by_axis = list(zip(*in_cases, strict=True))
        for axis, sizes in enumerate(by_axis):
            ranged = any(len(each) > 1 for each in sizes)
            if ranged or len(set(sizes)) > 1:
                # An image's height and width may have one range, and still differ.
                key = sizes, by_axis[:axis].count(sizes) if ranged else 0
                first = axis == 0 and "batch" not in names.values()
                axes[-1][axis] = names.setdefault(key, "batch" if first else f"size{len(names)}")
    return axes


def resized(tensors: Sequence[torch.Tensor], shapes: Shapes) -> list[torch.Tensor]:
    """Cuts each axis short, or repeats it."""

    def resize(tensor: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
        if not tensor.numel():
            return tensor.new_zeros(shape)
        for axis, size in enumerate(shape):
            places = torch.arange(size, device=tensor.device) % tensor.shape[axis]
            tensor = tensor.index_select(axis, places)
        return tensor

    return list(itertools.starmap(resize, zip(tensors, shapes, strict=True)))


@dataclasses.dataclass(frozen=True)
class Region:
    """The calls of one case: each axis has a size or a name, and each name a range."""

    layout: Sequence[Sequence[int | str]]
    sizes: Mapping[str, range]

    @staticmethod
    def of(case: Sizes, axes: Axes) -> "Region":
        layout: list[list[int | str]] = []
        sizes: dict[str, range] = {}
        for own, names in zip(case, axes, strict=True):
            layout.append([names.get(axis, each[0]) for axis, each in enumerate(own)])
            sizes |= {name: own[axis] for axis, name in names.items()}
        return Region(layout, sizes)

    def shapes(self, sizes: Mapping[str, int]) -> Shapes:
        return tuple(
            tuple(sizes[each] if isinstance(each, str) else each for each in axes)
            for axes in self.layout
        )

    def class_of(self, shapes: Shapes) -> tuple[int, ...] | None:
        """Tells apart sizes of 0, 1 and more, which PyTorch may treat differently in silence.

        Returns None for a call outside this region.
        """
        found = {
            name: size
            for axes, shape in zip(self.layout, shapes, strict=True)
            for name, size in zip(axes, shape, strict=False)
            if isinstance(name, str) and size in self.sizes[name]
        }
        if len(found) < len(self.sizes) or self.shapes(found) != shapes:
            return None
        return tuple(min(size, 2) for size in found.values())

    def one_of_each_class(self) -> list[Shapes]:
        """Returns small calls, which between them stand for the whole region."""
        small = [{min(n, 2): n for n in each[:3]}.values() for each in self.sizes.values()]
        return [
            self.shapes(dict(zip(self.sizes, each, strict=True)))
            for each in itertools.product(*small)
        ]

    def to_json(self) -> dict[str, Any]:
        sizes = {name: [each.start, each.stop, each.step] for name, each in self.sizes.items()}
        return {"layout": self.layout, "sizes": sizes}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Region":
        return Region(stored["layout"], {k: range(*v) for k, v in stored["sizes"].items()})
