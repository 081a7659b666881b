"""The calls that a user gives as examples, and how any call maps to a graph's inputs."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import torch

from lathe._errors import BadInputError
from lathe._tree import Tree, constant_text

#: `"1..32x8..512"`, or for each axis a size, a `range`, or the least and the largest size.
Range: TypeAlias = str | Sequence[int | range | tuple[int, int]]


@dataclasses.dataclass(frozen=True, eq=False)
class Case:
    """One call, `module(*args, **kwargs)`, and its share of the traffic.

    A case of weight 0 is checked, but its time does not count. With `ranges`, by the names of
    the inputs, it stands for calls like it of all those sizes.
    """

    args: torch.Tensor | tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    _: dataclasses.KW_ONLY
    weight: float = 1.0
    name: str | None = None
    ranges: Mapping[str, Range] = dataclasses.field(default_factory=dict)

    @property
    def positional(self) -> tuple[Any, ...]:
        return self.args if type(self.args) is tuple else (self.args,)


Example: TypeAlias = torch.Tensor | tuple[Any, ...] | Mapping[str, Any] | Case


def cases_of(example: Example | Sequence[Case]) -> list[Case]:
    if isinstance(example, Case):
        return [example]
    if isinstance(example, Mapping):
        return [Case(kwargs=example)]
    if isinstance(example, list | tuple) and example and all(type(e) is Case for e in example):
        return list(example)
    if isinstance(example, torch.Tensor | tuple):
        return [Case(example)]
    raise BadInputError(
        "the example must be a tensor, a tuple of arguments, a dict of keywords, a lathe.Case or "
        f"a list of at least one Case, and is a {type(example).__name__}"
    )


class Arguments:
    """A module's parameters, and the structure that the example gave each of them."""

    def __init__(
        self, signature: inspect.Signature, defaults: dict[str, str], trees: dict[str, Tree]
    ) -> None:
        self.signature = signature
        self._defaults = defaults
        self._trees = trees

    @staticmethod
    def of(module: torch.nn.Module, case: Case) -> "Arguments":
        signature = inspect.signature(module.forward)
        texts = {name: constant_text(each.default) for name, each in signature.parameters.items()}
        defaults = {name: text for name, text in texts.items() if text is not None}
        given = Arguments(signature, defaults, {})._given(case.positional, case.kwargs)
        trees = {name: Tree.of(value, name) for name, value in given.items()}
        return Arguments(signature, defaults, trees)

    def _given(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """By position or by keyword is the same call, and so is passing a default."""
        bound, defaults = self.signature.bind(*args, **kwargs).arguments, self._defaults
        return {
            name: value
            for name, value in bound.items()
            if name not in defaults or constant_text(value) != defaults[name]
        }

    def tensor_paths(self) -> list[str]:
        return [path for tree in self._trees.values() for path in tree.tensor_paths()]

    def tensors(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[torch.Tensor]:
        """Returns the tensors of a call that is otherwise like the example."""
        given = self._given(args, kwargs)
        if given.keys() != self._trees.keys():
            raise BadInputError(
                f"this call sets {list(given)}, but the example set {list(self._trees)}, and a "
                "plan fixes all but the tensors: optimize once for each kind of call"
            )
        return [each for name, tree in self._trees.items() for each in tree.tensors(given[name])]

    def with_tensors(self, case: Case, tensors: Sequence[torch.Tensor]) -> Case:
        """Returns the call with other tensors. Keywords stay keywords, as decorators read them."""
        bound = self.signature.bind(*case.positional, **case.kwargs)
        rest = iter(tensors)
        bound.arguments.update({name: tree.build(rest) for name, tree in self._trees.items()})
        values = bound.args
        by_name = dict(zip(self.signature.parameters, values, strict=False)) | bound.kwargs
        return Case(values[: len(case.positional)], {name: by_name[name] for name in case.kwargs})

    def to_json(self) -> dict[str, Any]:
        parameters = [
            {"name": name, "kind": each.kind.name, "optional": each.default is not each.empty}
            for name, each in self.signature.parameters.items()
        ]
        trees = {name: tree.to_json() for name, tree in self._trees.items()}
        return {"parameters": parameters, "defaults": self._defaults, "given": trees}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Arguments":
        parameter = inspect.Parameter
        parameters = [
            parameter(
                each["name"],
                getattr(parameter, each["kind"]),
                default=... if each["optional"] else parameter.empty,
            )
            for each in stored["parameters"]
        ]
        trees = {k: Tree.from_json(v, buildable=False) for k, v in stored["given"].items()}
        return Arguments(inspect.Signature(parameters), stored["defaults"], trees)
