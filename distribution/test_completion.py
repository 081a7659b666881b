"""Presses the tab key in real shells."""

import os
import pty
import re
import select
import subprocess

import pytest

SHELLS = {"bash": ["bash", "--norc", "-i"], "zsh": ["zsh", "-f", "-i"]}
TRAP = "odd $(touch sprung).onnx"
# The command is then a function that shows the words that it was given.
SETUP = (
    """eval "$(lathe completion {})"; lathe() {{ printf 'got='; printf '<%s>' "$@"; echo .; }}"""
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "bundles").mkdir()
    for name in ("my model.onnx", "inputs.npz", "bundles/first", TRAP):
        (folder / name).touch()
    return folder


@pytest.fixture(scope="module", params=SHELLS)
def enter(request, user, folder):
    """Gives a function that types a line, and returns the arguments that the shell made of it."""
    keyboard, terminal = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", *SHELLS[request.param]],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        cwd=folder,
        env=user | {"TERM": "dumb", "PS1": "ready> "},
    )
    os.close(terminal)

    def until_prompt(pattern):
        screen = b""
        while not (found := re.search(pattern + rb".*ready> ", screen, re.DOTALL)):
            assert select.select([keyboard], [], [], 60)[0], screen
            screen += os.read(keyboard, 4096)
        assert b"not found" not in screen
        return found

    def enter(line):
        os.write(keyboard, line.encode() + b"\n")
        return until_prompt(rb"got=<(.*?)>\.").group(1).decode().split("><")

    until_prompt(b"")
    enter(SETUP.format(request.param) + "; lathe begins")
    yield enter
    shell.kill()
    shell.wait()
    os.close(keyboard)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("opti\t", ["optimize"]),
        ("hub pu\t", ["hub", "pull"]),
        ("optimize m --dev\t", ["optimize", "m", "--device"]),
        ("optimize m --device cu\t", ["optimize", "m", "--device", "cuda"]),
        ("cache cl\t", ["cache", "clear"]),
        ("optimize my\t--input in\t", ["optimize", "my model.onnx", "--input", "inputs.npz"]),
        ("optimize my\\ m\t", ["optimize", "my model.onnx"]),
        ("run bun\tf\t", ["run", "bundles/first"]),
    ],
)
def test_tab_completes(enter, typed, words):
    assert enter("lathe " + typed) == words


def test_a_file_name_is_never_run(enter, folder):
    assert enter("lathe optimize od\t") == ["optimize", TRAP]
    assert not (folder / "sprung").exists()
