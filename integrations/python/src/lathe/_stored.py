"""`pytorch.json`, the file in a bundle that says how Python calls it. Java ignores it."""

import dataclasses
import json
import uuid
from collections.abc import Sequence
from pathlib import Path

from lathe._errors import BadInputError
from lathe._interface import Interface, Shapes
from lathe._ranges import Region
from lathe._reference import Tolerance

_NAME = "pytorch.json"
_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Stored:
    interface: Interface
    tolerance: Tolerance | None
    errors: dict[Shapes, float]
    regions: Sequence[Region] = ()

    def write(self, bundle: Path) -> None:
        fields = {
            "version": _VERSION,
            "plan": _plan_of(bundle),
            "interface": self.interface.to_json(),
            "tolerance": self.tolerance and dataclasses.asdict(self.tolerance),
            "checks": [{"shapes": k, "relative_l2": v} for k, v in self.errors.items()],
            "regions": [each.to_json() for each in self.regions],
        }
        partial = bundle / f".{_NAME}.{uuid.uuid4().hex}"
        try:
            partial.write_text(json.dumps(fields, indent=1), encoding="utf-8")
            partial.replace(bundle / _NAME)
        finally:
            partial.unlink(missing_ok=True)

    @staticmethod
    def read(bundle: Path) -> "Stored | None":
        file = bundle / _NAME
        if not file.exists():
            return None
        try:
            fields = json.loads(file.read_text(encoding="utf-8"))
            if fields["version"] > _VERSION:
                raise BadInputError(f"{file} is from a later release: upgrade Lathe")
            # A save keeps the other files of its folder, so this one may outlive its plan.
            if fields["plan"] != _plan_of(bundle):
                raise BadInputError(
                    f"{file} belongs to a plan that has since been replaced: save the module "
                    "again, or delete the file to call the new plan by its inputs' names"
                )
            return Stored(
                Interface.from_json(fields["interface"]),
                fields["tolerance"] and Tolerance(**fields["tolerance"]),
                {tuple(map(tuple, c["shapes"])): c["relative_l2"] for c in fields["checks"]},
                [Region.from_json(each) for each in fields.get("regions", [])],
            )
        except BadInputError:
            raise
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise BadInputError(f"{file} is damaged: {error!r}") from error


def _plan_of(bundle: Path) -> str:
    return str(json.loads((bundle / "manifest.json").read_text(encoding="utf-8"))["plan"])
