"""Finding Java, and sharing a process with it."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import jpype
import pytest

import lathe
from lathe import _java, _jvm


def fake_java(home, version):
    (home / "lib/server").mkdir(parents=True)
    (home / "lib/server/libjvm.so").touch()
    (home / "release").write_text(f'JAVA_VERSION="{version}"\n')
    return home


def test_an_old_java_is_passed_over_or_named_with_the_remedy(tmp_path, monkeypatch):
    for name in "PATH", "CONDA_PREFIX", "LATHE_TOOLS", "LATHE_JDK_PATH":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("JAVA_HOME", str(fake_java(tmp_path / "old", "1.8.0_402")))
    with pytest.raises(lathe.UnavailableError, match=r"old is Java 8\. Install one.*JAVA_HOME"):
        _java.find_home()
    for newer in "usual", "lib/jvm":
        assert fake_java(tmp_path / newer, "25.0.1") == _java.find_home()


def test_a_running_jvm_that_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr(jpype, "getJVMVersion", lambda: (17, 0, 9))
    with pytest.raises(lathe.UnavailableError, match="already runs Java 17"):
        _jvm._check_running()


@pytest.fixture
def ctrl_c():
    """A shell starts its background jobs with SIGINT ignored, and Python leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_interrupts_the_work_in_java():
    sleep = _jvm.java_class("java.lang.Thread").sleep
    outcomes = []

    def work():
        threading.Timer(0.1, signal.pthread_kill, [main, signal.SIGINT]).start()
        try:
            sleep(60_000)
        except BaseException as error:
            outcomes.append(type(error).__name__)

    main = threading.get_ident()
    with pytest.raises(KeyboardInterrupt):
        _jvm.interruptibly(work)
    assert outcomes == ["java.lang.InterruptedException"]


PROGRAM = """
import faulthandler, gc, os, sys, threading, warnings
import torch, lathe, networks

faulthandler.enable()
loaded = []
thread = threading.Thread(target=lambda: loaded.append(lathe.load(sys.argv[1])))
thread.start()
thread.join()
check = lambda: networks.assert_agrees(loaded[0], networks.network(), networks.call(1))
check()
faulthandler.disable()
warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, on forking with threads.
if os.fork() == 0:
    for attempt in check, lambda: lathe.load(sys.argv[1]):
        try:
            attempt()
        except lathe.UnavailableError as error:
            print("spawn" in str(error))
    loaded.clear()
    gc.collect()
    sys.exit()
print(os.wait()[1])
check()
"""


def test_a_start_on_a_thread_a_fork_and_the_exit_are_quiet(bundle):
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    ended = subprocess.run(
        [sys.executable, "-c", PROGRAM, bundle],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (ended.stderr, ended.stdout.split(), ended.returncode) == ("", ["True", "True", "0"], 0)
