"""Finds what a JVM needs to run the engine: a Java home, jars, options and NVIDIA's libraries."""

import importlib.util
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from lathe._errors import UnavailableError

VERSION = 25

# The places of scripts/lib/jdk.sh, so that the JDK that built a wheel also runs it.
_USUAL_FOLDERS = (
    "/usr/lib/jvm:/usr/java:/opt:/opt/java:/Library/Java/JavaVirtualMachines:/opt/homebrew/opt"
    ":~/.sdkman/candidates/java:~/.jdks:~/.asdf/installs/java:~/.local/share/mise/installs/java"
)


def find_home() -> Path:
    """Returns the first Java that is new enough. It need not have a compiler."""
    too_old = {}
    for home in _homes():
        version = _version(home)
        if version is not None and library(home) is not None:
            if version >= VERSION:
                return home
            too_old[home.resolve()] = version
    seen = "".join(f"; {home} is Java {version}" for home, version in too_old.items())
    raise UnavailableError(
        f"Lathe needs Java {VERSION} or later, and found none{seen}. Install one, as with "
        f"`conda install -c conda-forge openjdk={VERSION}` or from https://adoptium.net, "
        "and set JAVA_HOME to it"
    )


def library(home: Path) -> Path | None:
    paths = (home / "lib/server" / name for name in ("libjvm.so", "libjvm.dylib"))
    return next((path for path in paths if path.is_file()), None)


def _homes() -> Iterator[Path]:
    variable = os.environ.get
    if home := variable("JAVA_HOME"):
        yield Path(home).absolute()
    if java := shutil.which("java"):
        yield Path(java).resolve().parent.parent
    if conda := variable("CONDA_PREFIX"):
        yield Path(conda, "lib/jvm")
    cache = variable("XDG_CACHE_HOME") or "~/.cache"
    installed = Path(variable("LATHE_TOOLS") or f"{cache}/lathe-tools", "jdk").expanduser()
    if (installed / "complete").exists():
        yield installed.absolute() / "lib/jvm"
    for folder in (variable("LATHE_JDK_PATH") or _USUAL_FOLDERS).split(":"):
        for pattern in "*", "*/Contents/Home", "*/libexec/openjdk.jdk/Contents/Home":
            yield from sorted(Path(folder).expanduser().absolute().glob(pattern))


def _version(home: Path) -> int | None:
    try:
        release = (home / "release").read_text(errors="replace")
    except OSError:
        return None
    found = re.search(r'JAVA_VERSION="(?:1\.)?(\d+)', release)
    return int(found[1]) if found else None


def class_path() -> list[str]:
    """Returns the engine's class path: that of LATHE_CLASSPATH, and then the package's jars."""
    entries: list[Path] = []
    given = filter(None, os.environ.get("LATHE_CLASSPATH", "").split(os.pathsep))
    for entry in *map(Path, given), Path(__file__).with_name("jars") / "*":
        entries += sorted(entry.parent.glob("*.jar")) if entry.name == "*" else [entry]
    if not entries:
        raise UnavailableError(
            "this copy of the package has no engine: install it with pip, "
            "or name Lathe's jars in LATHE_CLASSPATH"
        )
    return [str(entry.absolute()) for entry in entries]


def options() -> list[str]:
    """Returns the options that scripts/lib/jvm.sh explains, and then the user's."""
    return [
        "--enable-native-access=ALL-UNNAMED",
        "-XX:MaxRAMPercentage=75",
        "-XX:+UseSerialGC",
        "-Xlog:disable",
        "-Xlog:all=error,cds*=off,aot*=off:stderr",
        *os.environ.get("LATHE_JAVA_OPTS", "").split(),
    ]


def nvidia_folders() -> list[Path]:
    """Returns the library folders of the NVIDIA wheels that came with PyTorch."""
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return []
    return sorted(Path(torch.origin).parent.parent.glob("nvidia/*/lib"))


def environment() -> dict[str, str]:
    """Returns the variables under which Lathe's processes load the same cuDNN as PyTorch does.

    A plan that a worker has tuned with one version would otherwise run here with another.
    """
    folders = [str(folder) for folder in nvidia_folders()]
    if not folders:
        return {}
    inherited = filter(None, [os.environ.get("LD_LIBRARY_PATH")])
    return {"LD_LIBRARY_PATH": os.pathsep.join([*inherited, *folders])}
