"""The evidence for a plan."""

import json
from collections.abc import Iterator, Mapping
from typing import Any


class Report(Mapping[str, Any]):
    """The contents of `report.json`. Printed, it is the tables of the command line.

    `module_errors` has an entry for each set of shapes on which the plan was compared with the
    PyTorch module itself: the largest relative L2 error of any output.
    """

    def __init__(self, text: str, tables: str, module_errors: dict[str, float]) -> None:
        self._fields: dict[str, Any] = json.loads(text)
        self._tables = tables
        self.module_errors = module_errors

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        checks = (
            f"Against the PyTorch module on {shapes}: relative L2 error {error:.1e}."
            for shapes, error in self.module_errors.items()
        )
        return "\n".join([self._tables.rstrip(), *checks])
