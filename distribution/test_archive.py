"""The archive, as a user without the checkout has it."""

import json
import re
import subprocess
from pathlib import Path

from conftest import ROOT, run


def test_it_optimizes_in_workers_and_runs_the_bundle(job, user):
    def lathe(*arguments):
        done = run("lathe", *arguments, cwd=job.folder, env=user)
        assert "WARNING" not in done.stdout + done.stderr
        assert "SLF4J" not in done.stderr
        return done

    optimize = ("optimize", "my model.onnx", "--input", "x.npz", "--out", "a bundle")
    report = json.loads(lathe(*optimize, "--device", "cpu", "--json").stdout)
    (selected,) = (row for row in report["candidates"] if row["name"] == report["selected"])
    assert selected["configuration"]["process"] == "worker"
    assert lathe("run", "a bundle", "--input", "x.npz", "--output", "y.npz").stderr == ""
    job.check("y.npz")


def test_a_runtime_without_a_compiler_will_do(user, installed, jdk, tmp_path):
    (tmp_path / "jre/bin").mkdir(parents=True)
    for file in ("release", "bin/java"):
        (tmp_path / "jre" / file).symlink_to(jdk / file)
    done = run("./lathe", "-V", cwd=installed / "bin", env=user | {"LATHE_JDK_PATH": str(tmp_path)})
    assert (done.stdout, done.stderr) == (installed.name.replace("-", " ", 1) + "\n", "")


def test_without_java_25_one_line_says_what_to_install(user, tmp_path):
    bare = user | {"LATHE_JDK_PATH": str(tmp_path)}
    done = subprocess.run(["lathe", "-V"], env=bare, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "no Java 25 found" in done.stderr


def test_the_notices_name_the_libraries_and_no_others(installed):
    rows = re.findall(r"^\| (`.*?) \|", (installed / "THIRD-PARTY.md").read_text(), re.MULTILINE)
    jars = {re.split(r"-\d|\.jar", jar.name)[0] for jar in (installed / "lib").iterdir()}
    assert set(re.findall(r"`(.+?)`", "".join(rows))) == {j for j in jars if "lathe-" not in j}
    assert "lathe-testing" not in jars
    assert (installed / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert list(installed.glob("licenses/onnxruntime-*/ThirdPartyNotices.txt"))


def test_no_link_of_the_manual_is_broken(installed):
    pages = [installed / "manual/README.md", *installed.glob("manual/docs/*.md")]
    links = [
        page.parent / Path(link)
        for page in pages
        for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert installed / "manual/docs/install.md" in links
    assert [link for link in links if not link.exists()] == []


def test_a_release_replaces_nothing(tmp_path):
    (tmp_path / "mine").touch()
    command = [ROOT / "scripts/release", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "not empty" in done.stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "mine"]
