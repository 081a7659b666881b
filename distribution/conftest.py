"""One release for all the tests here, in a folder outside the checkout."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

ROOT = Path(__file__).resolve().parents[1]
# The model is tiny, so each JVM ends before its optimizing compiler pays.
QUICK = "-XX:TieredStopAtLevel=1"
ANY_WINNER = "-Dlathe.quick=true"


def run(*command, **options):
    """Returns the process, which must have succeeded."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def files_under(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


class Job:
    """A folder with a model and a request, and what ONNX Runtime's Python package answers."""

    def __init__(self, folder):
        self.folder = folder
        random = np.random.default_rng(0)
        model = onnx.parser.parse_model("""
            <ir_version: 10, opset_import: ["" : 20]>
            net (float[n,3,8,8] image) => (float[n,4,6,6] maps) {
              sums = Conv(image, weights)
              maps = Relu(sums)
            }""")
        weights = random.standard_normal((4, 3, 3, 3), np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
        onnx.save(model, folder / "my model.onnx")
        request = {"image": random.standard_normal((2, 3, 8, 8), np.float32)}
        np.savez(folder / "x.npz", **request)
        self.expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, request)

    def check(self, name):
        np.testing.assert_allclose(np.load(self.folder / name)["maps"], *self.expected, atol=1e-4)


@pytest.fixture
def job(tmp_path):
    (tmp_path / "my wörk").mkdir()
    return Job(tmp_path / "my wörk")


@pytest.fixture(scope="session")
def jdk():
    return Path(run("bash", "-c", "source scripts/lib/jdk.sh; find_jdk", cwd=ROOT).stdout.strip())


@pytest.fixture(scope="session")
def maven_cache():
    """The user's local repository, in which nothing of Lathe's may appear or change."""
    cache = Path.home() / ".m2/repository"
    before = files_under(cache / "io/lathe")
    yield cache
    assert files_under(cache / "io/lathe") == before


@pytest.fixture(scope="session")
def release(tmp_path_factory, maven_cache):
    if "LATHE_RELEASE" in os.environ:
        return Path(os.environ["LATHE_RELEASE"]).resolve()
    folder = tmp_path_factory.mktemp("release")
    run(ROOT / "scripts/release", "a release", cwd=folder)
    return folder / "a release"


@pytest.fixture(scope="session")
def installed(release, tmp_path_factory):
    """The unpacked archive, read-only. Since that does not stop root, it is also compared."""
    folder = tmp_path_factory.mktemp("opt") / "Prögram Files"
    folder.mkdir()
    (archive,) = release.glob("lathe-*.tar.gz")
    run("tar", "-xf", archive, "-C", folder)
    run("chmod", "-R", "a-w", folder)
    before = files_under(folder)
    yield folder / archive.name.removesuffix(".tar.gz")
    run("chmod", "-R", "u+w", folder)
    assert files_under(folder) == before


@pytest.fixture(scope="session")
def user(installed, jdk, tmp_path_factory):
    """The environment of a user who has linked to a link to the command, and has an old Java."""
    home = tmp_path_factory.mktemp("home")
    for folder in ("bin", "old/bin", "jdks"):
        (home / folder).mkdir(parents=True)
    (home / "current").symlink_to(installed / "bin/lathe")
    (home / "bin/lathe").symlink_to("../current")
    (home / "old/release").write_text('JAVA_VERSION="17.0.15"\n')
    (home / "old/bin/java").write_text("#!/bin/sh\nexit 17\n")
    (home / "old/bin/java").chmod(0o755)
    (home / "jdks/new").symlink_to(jdk)
    return {
        "HOME": str(home),
        "PATH": f"{home}/bin:{home}/old/bin:/usr/bin:/bin",
        "JAVA_HOME": f"{home}/old",
        "LATHE_JDK_PATH": f"{home}/jdks",
        "LATHE_JAVA_OPTS": f"{QUICK} {ANY_WINNER}",
    }
