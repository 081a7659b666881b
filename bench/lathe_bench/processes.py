"""Child processes with a log, a time limit and a one-line account of their failure."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Process:
    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.log = log
        self.started = time.monotonic()
        self._timed_out = False
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, **(environment or {})},
                process_group=0,  # So that Inductor's compilers can be ended with their parent.
            )
        _live.add(self)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def release(self) -> None:
        """Sends the line that a waiting worker takes for its turn."""
        if self._process.stdin is not None:
            with contextlib.suppress(BrokenPipeError), self._process.stdin as pipe:
                pipe.write(b"\n")

    def finish(self, timeout: float) -> str | None:
        """Waits for the end, or brings it about. Returns why the process failed, if it did."""
        try:
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            self._timed_out = True
        self.kill()
        status = self._process.returncode
        if self._timed_out:
            return f"stopped after {time.monotonic() - self.started:.0f} s: {self._last_words()}"
        return f"exit status {status}: {self._last_words()}" if status else None

    def kill(self) -> None:
        if self in _live:
            _live.remove(self)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _last_words(self) -> str:
        return last_words(self.log.read_text(errors="replace"))


_live: set[Process] = set()


def last_words(log: str) -> str:
    """Returns the line of a log that most likely says what went wrong."""
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"^(\S*(Error|Exception)\b|error:)", line)]
    return (errors or lines or ["no output"])[-1][:400]


def python(
    module: str,
    arguments: Sequence[str | Path],
    log: Path,
    environment: Mapping[str, str] | None = None,
) -> Process:
    path = os.pathsep.join(filter(None, (str(ROOT / "bench"), os.environ.get("PYTHONPATH"))))
    command = [sys.executable, "-u", "-m", f"lathe_bench.{module}", *arguments]
    return Process(command, log, {"PYTHONPATH": path, **(environment or {})})


def kill_all() -> None:
    for process in list(_live):
        process.kill()


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
