"""The `lathe` command, on the engine that this package carries."""

import os
import sys

from lathe import _java
from lathe._errors import UnavailableError


def main() -> None:
    try:
        java = _java.find_home() / "bin/java"
        path = os.pathsep.join(_java.class_path())
    except UnavailableError as error:
        sys.exit(f"lathe: {error}")
    command = [str(java), *_java.options(), "-cp", path, "io.lathe.internal.cli.Main"]
    os.execve(java, command + sys.argv[1:], os.environ | _java.environment())


if __name__ == "__main__":
    main()
