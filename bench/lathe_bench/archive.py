"""The archive of logs, which is kept current because the run may be cut off at any moment."""

import gzip
import tarfile
from pathlib import Path

_PATTERNS = ("*.log", "report.json", "tuning.json", "plan.json")


class Archive:
    """A tar.gz with one gzip member for each file, so that only changed files are compressed."""

    def __init__(self, folder: Path, target: Path) -> None:
        self._folder = folder
        self._target = target
        self._members: dict[Path, tuple[tuple[int, int], bytes]] = {}

    def write(self) -> None:
        files = sorted(file for pattern in _PATTERNS for file in self._folder.rglob(pattern))
        partial = self._target.with_name(self._target.name + ".partial")
        with partial.open("wb") as out:
            out.writelines(map(self._member, files))
            out.write(gzip.compress(bytes(2 * tarfile.BLOCKSIZE)))
        partial.replace(self._target)

    def _member(self, file: Path) -> bytes:
        status = file.stat()
        version = (status.st_mtime_ns, status.st_size)
        if file not in self._members or self._members[file][0] != version:
            content = file.read_bytes()
            header = tarfile.TarInfo(file.relative_to(self._folder).as_posix())
            header.size, header.mtime = len(content), int(status.st_mtime)
            padding = bytes(-len(content) % tarfile.BLOCKSIZE)
            self._members[file] = version, gzip.compress(header.tobuf() + content + padding, 3)
        return self._members[file][1]
