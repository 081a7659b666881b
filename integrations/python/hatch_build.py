"""Puts the engine in the wheel: the jars that the repository's own build makes."""

import subprocess
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILD = 'set -euo pipefail; source scripts/lib/build.sh; use_jdk; use_build; echo "$BUILD/lib"'


def repository() -> Path:
    root = Path(__file__).resolve().parent.parent.parent
    if not (root / "scripts/lib/build.sh").is_file():
        raise RuntimeError(
            "this package builds only inside Lathe's repository, which holds the engine: "
            "run `pip wheel --no-deps ./integrations/python` there"
        )
    return root


def version() -> str:
    maven = ElementTree.parse(repository() / "pom.xml").findtext("{*}version", "")
    return maven.replace("-SNAPSHOT", ".dev0")


class EngineHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = repository()
        built = subprocess.run(
            ["bash", "-c", BUILD], cwd=root, check=True, stdout=subprocess.PIPE, text=True
        )
        jars = built.stdout.splitlines()[-1]
        build_data["extra_metadata"][str(root / "LICENSE")] = "LICENSE"
        if version == "editable":
            link = Path(self.root, "src/lathe/jars")
            link.unlink(missing_ok=True)
            link.symlink_to(jars)
        else:
            build_data["force_include"][jars] = "lathe/jars"
