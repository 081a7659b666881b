"""The structure around the tensors of a call or a result: containers and constants."""

import ast
import dataclasses
import enum
import importlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import torch

from lathe._errors import BadInputError

Kind = Literal["tensor", "constant", "sequence", "mapping", "dataclass"]

_LITERALS = (type(None), bool, int, float, str, bytes)


def constant_text(value: object) -> str | None:
    """Returns a text that only this constant has, or None if the value is no constant."""
    if type(value) in _LITERALS or isinstance(value, torch.dtype):
        return repr(value)
    if isinstance(value, enum.Enum):
        return f"{_class_name(type(value))}.{value.name}"
    return None


@dataclasses.dataclass(frozen=True)
class Tree:
    """A value with its tensors taken out."""

    kind: Kind
    path: str
    #: A constant's text, or the name of a container's class.
    label: str = ""
    keys: tuple[str | int, ...] = ()
    children: tuple["Tree", ...] = ()
    #: The constant or the class itself.
    value: Any = dataclasses.field(default=None, compare=False)

    @staticmethod
    def of(value: object, path: str) -> "Tree":
        if isinstance(value, torch.Tensor):
            return Tree("tensor", path)
        if (text := constant_text(value)) is not None:
            return Tree("constant", path, text, value=value)
        kind, items = _kind(type(value)), _items(value)
        if kind is None or not all(type(key) in (str, int) for key in items):
            raise BadInputError(
                f"{path} is {_describe(value)}, and Lathe takes only tensors, None, numbers and "
                "strings, within tuples, lists, dataclasses and dicts with such keys"
                + (": pass use_cache=False" if "Cache" in type(value).__name__ else "")
            )
        children = tuple(Tree.of(each, f"{path}.{key}") for key, each in items.items())
        return Tree(kind, path, _class_name(type(value)), tuple(items), children, type(value))

    def tensor_paths(self) -> list[str]:
        if self.kind == "tensor":
            return [self.path]
        return [path for child in self.children for path in child.tensor_paths()]

    def tensors(self, value: object) -> list[torch.Tensor]:
        """Returns the tensors of a value that has this structure and these constants."""
        if self.kind == "tensor":
            if isinstance(value, torch.Tensor):
                return [value]
            expected = "a tensor"
        elif self.kind == "constant":
            if constant_text(value) == self.label:
                return []
            expected = self.label
        else:
            expected = f"a {self.label.partition(':')[2]} with {_list(self.kind, self.keys)}"
            if _class_name(type(value)) == self.label:
                items = _items(value)
                if tuple(items) == self.keys:
                    pairs = zip(self.children, items.values(), strict=True)
                    return [tensor for child, each in pairs for tensor in child.tensors(each)]
        raise BadInputError(
            f"{self.path} is {_describe(value)}, but in the example it was {expected}, and a plan "
            "fixes all but the tensors: optimize once for each kind of call"
        )

    def build(self, tensors: Iterator[torch.Tensor]) -> Any:
        """Returns a value of this structure around the next tensors."""
        if self.kind == "tensor":
            return next(tensors)
        if self.kind == "constant":
            return self.value
        cls, values = self.value, [child.build(tensors) for child in self.children]
        if self.kind == "sequence":
            return cls._make(values) if hasattr(cls, "_make") else cls(values)
        items: dict[Any, Any] = dict(zip(self.keys, values, strict=True))
        if self.kind == "mapping":
            # Hugging Face's ModelOutput is a mapping and a dataclass at once.
            return self.value(**items) if dataclasses.is_dataclass(cls) else cls(items)
        # The values have been through __post_init__ already.
        built = object.__new__(cls)
        for name, value in items.items():
            object.__setattr__(built, name, value)
        return built

    def to_json(self) -> dict[str, Any]:
        children = [child.to_json() for child in self.children]
        fields = {"kind": self.kind, "path": self.path, "label": self.label, "keys": self.keys}
        return fields | {"children": children}

    @staticmethod
    def from_json(stored: dict[str, Any], *, buildable: bool) -> "Tree":
        """Reads a tree. One that is only compared with values needs none of its classes."""
        kind, label = stored["kind"], stored["label"]
        value = None
        if buildable and kind != "tensor":
            value = _constant(label) if kind == "constant" else _container(label, kind)
        children = tuple(Tree.from_json(each, buildable=buildable) for each in stored["children"])
        return Tree(kind, stored["path"], label, tuple(stored["keys"]), children, value)


def _kind(cls: type) -> Kind | None:
    if issubclass(cls, Mapping):
        return "mapping"
    if issubclass(cls, tuple | list):
        return "sequence"
    return "dataclass" if dataclasses.is_dataclass(cls) else None


def _items(value: Any) -> dict[Any, Any]:
    match _kind(type(value)):
        case "mapping":
            return dict(value.items())
        case "sequence":
            return dict(enumerate(value))
        case "dataclass":
            fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
            return fields | dict(getattr(value, "__dict__", {}))
        case _:
            return {}


def _class_name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _list(kind: Kind, keys: tuple[object, ...]) -> str:
    return f"{len(keys)} items" if kind == "sequence" else f"the keys {list(keys)}"


def _describe(value: object) -> str:
    if isinstance(value, torch.Tensor):
        return "a tensor"
    kind = _kind(type(value))
    contents = f" with {_list(kind, tuple(_items(value)))}" if kind else ""
    return constant_text(value) or f"a {type(value).__qualname__}{contents}"


def _find(name: str) -> Any:
    """Looks only in packages that the program has imported, so that a bundle starts no other."""
    module, _, qualified = name.partition(":")
    package = module.partition(".")[0]
    try:
        if package not in sys.modules:
            raise ImportError(package)
        found = importlib.import_module(module)
        for part in qualified.split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError):
        raise BadInputError(
            f"the module's result holds a {module}.{qualified}, which this program does not have: "
            f"import {package} before lathe.load, and define the class outside any function"
        ) from None
    return found


def _container(label: str, kind: Kind) -> type:
    cls = _find(label)
    if not isinstance(cls, type) or _kind(cls) != kind:
        raise BadInputError(f"{label} is not the {kind} that it was when the module was saved")
    return cls


def _constant(text: str) -> object:
    if text in ("nan", "inf", "-inf"):
        return float(text)
    if text.startswith("torch.") and ":" not in text:
        return _find(text.replace(".", ":", 1))
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _find(text)
