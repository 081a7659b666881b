"""The JVM inside this process: its start, its exceptions, Ctrl-C and fork."""

import atexit
import contextlib
import ctypes
import faulthandler
import functools
import gc
import json
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import jpype
import jpype.config

from lathe import _java
from lathe._errors import BadInputError, LatheError, NoPlanError, OutOfRangeError, UnavailableError

T = TypeVar("T")

_EMBEDDED = (
    # Ctrl-C and SIGTERM stay Python's.
    "-Xrs",
    # The JVM cuts the stack of the process's main thread to this size, and Python expects 8 MB.
    "-Xss8m",
)

_log = logging.getLogger("lathe")
_starting = threading.Lock()
_forked = False
#: The JVM's `struct sigaction` for each signal that it raises in normal work.
_handlers: dict[int, ctypes.Array[ctypes.c_char]] = {}


@functools.cache
def java_class(name: str) -> Any:
    """Returns a Java class, and starts the JVM if need be."""
    with _starting:
        _start()
    return jpype.JClass(name)


def is_usable() -> bool:
    return not _forked and bool(jpype.isJVMStarted())


def refuse_if_forked() -> None:
    if _forked:
        raise UnavailableError(
            "a JVM does not survive fork, and this process was forked from one that runs Lathe: "
            "use the 'spawn' start method, and lathe.load in the child"
        )


@functools.cache
def _start() -> None:
    refuse_if_forked()
    if jpype.isJVMStarted():
        _check_running()
    else:
        _launch()
    # PyTorch may have loaded NVRTC, which opens this by its bare name at the first compilation.
    for folder in _java.nvidia_folders():
        for builtins in folder.glob("libnvrtc-builtins.so.*"):
            ctypes.CDLL(str(builtins))


def _launch() -> None:
    home, jars = _java.find_home(), _java.class_path()
    # Disabling it later, as pytest does at its end, would take the JVM's handlers away.
    faulthandler.disable()
    with _variables(_java.environment()):
        try:
            jpype.startJVM(
                *_EMBEDDED,
                *_java.options(),
                jvmpath=_java.library(home),
                classpath=jars,
                interrupt=True,  # Which means that JPype installs no handler of its own.
            )
        except (OSError, RuntimeError) as error:
            raise UnavailableError(
                f"the Java in {home} does not start ({error}): check LATHE_JAVA_OPTS and JAVA_HOME"
            ) from error
        system = jpype.JClass("java.lang.System")
        system.getenv()  # Java reads the environment once, and gives that to its workers.
    for number in signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL:
        _handlers[number] = ctypes.create_string_buffer(512)
        ctypes.CDLL(None).sigaction(int(number), None, _handlers[number])
    atexit.register(_reclaim_signals)
    # Workers read this property, from which JPype leaves out paths that are not ASCII.
    system.setProperty("java.class.path", os.pathsep.join(jars))
    if threading.current_thread() is not threading.main_thread():
        # At exit the JVM would wait for this thread for ever. It comes back as a daemon.
        jpype.JClass("java.lang.Thread").detach()


def _reclaim_signals() -> None:
    """Libraries that PyTorch's exporter imports put in their own handler for SIGFPE."""
    for number, handler in _handlers.items():
        ctypes.CDLL(None).sigaction(int(number), handler, None)


def _check_running() -> None:
    version = jpype.getJVMVersion()[0]
    if version < _java.VERSION:
        raise UnavailableError(
            f"Lathe needs Java {_java.VERSION}, but this process already runs Java {version}, and "
            "can hold only one JVM: use Lathe before the code that starts it, or start it from "
            f"Java {_java.VERSION} with lathe.class_path() on its class path"
        )
    try:
        jpype.JClass("io.lathe.Optimizer")
    except TypeError:
        raise UnavailableError(
            "this process already runs a JVM without Lathe's engine: use Lathe before the code "
            "that starts it, or add lathe.class_path() to its class path"
        ) from None


@contextlib.contextmanager
def _variables(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _after_fork() -> None:
    """The JVM's threads are gone, so whatever waits for them would hang the child."""
    global _forked
    if jpype.isJVMStarted():
        _forked = True
        jpype.config.onexit = False
        # JPype follows Python's collections with Java's.
        gc.callbacks[:] = [f for f in gc.callbacks if getattr(f, "__module__", "") != "_jpype"]
        _handlers.clear()
        java_class.cache_clear()
        _start.cache_clear()


os.register_at_fork(after_in_child=_after_fork)


def translate(error: Any) -> LatheError:
    """Returns the Python error for a Java exception."""
    message = str(error.getMessage())
    match str(error.getClass().getName()).removeprefix("io.lathe.error."):
        case "BadInputException" | "UnsupportedModelException":
            return BadInputError(message)
        case "UnavailableException":
            return UnavailableError(message)
        case "OutOfRangeException":
            return OutOfRangeError(message)
        case "NoPlanException":
            refusal = NoPlanError(message)
            refusal.report = json.loads(str(error.reportJson().orElse("null")))
            return refusal
        case "LatheException":
            return LatheError(message)
        case _:
            unexpected = LatheError(str(error.toString()))
            unexpected.add_note(str(error.stacktrace()))
            return unexpected


@contextlib.contextmanager
def translated() -> Iterator[None]:
    refuse_if_forked()
    try:
        yield
    except jpype.JException as error:
        raise translate(error) from None


def interruptibly(work: Callable[[], T]) -> T:
    """Does long work in Java on another thread, so that Ctrl-C can stop it from this one."""
    threads = java_class("java.lang.Thread")
    _reclaim_signals()
    worker: Future[Any] = Future()
    result: Future[T] = Future()

    def run() -> None:
        try:
            worker.set_result(threads.currentThread())
            with translated():
                result.set_result(work())
        except BaseException as error:
            result.set_exception(error)
        finally:
            threads.detach()

    thread = threading.Thread(target=run, name="lathe", daemon=True)
    thread.start()
    try:
        result.exception()
    except BaseException:
        worker.result().interrupt()
        if result.exception() is None and hasattr(late := result.result(), "close"):
            late.close()
        raise
    finally:
        thread.join(timeout=1)
    return result.result()


def path(file: str | os.PathLike[str]) -> Any:
    # Java's working folder is that of its start, whatever os.chdir has done since.
    return java_class("java.io.File")(str(Path(file).absolute())).toPath()


def progress(notices: int) -> Any:
    """Returns a Progress that writes to the logger `lathe`, with its notices at this level."""
    methods = {
        "step": lambda work, done, total: _log.debug("%s: %d of %d", str(work), done, total),
        "notice": lambda message: _log.log(notices, "%s", str(message)),
    }
    return jpype.JProxy(java_class("io.lathe.plan.Progress"), dict=methods)
