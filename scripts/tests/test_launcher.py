"""./lathe in a small checkout of its own, where Java, Maven and conda are shell scripts."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

MAVEN = """
echo build >>builds.txt
[ ! -e lathe-cli/src/main/broken ] || { echo 'Broken.java: error'; exit 1; }
sleep 0.2
mkdir -p lathe-cli/target/dist && cd lathe-cli/target/dist
touch lathe-cli.jar library.jar && printf %s "$PWD/library.jar" >runtime.classpath
"""


def script(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)


def jdk(home, version):
    script(home / "bin/javac", "")
    script(home / "bin/java", f'echo {version}; printf "%s\\n" "$@"')
    (home / "release").write_text(f'JAVA_VERSION="{version}"\n')


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.checkout = folder / "a checkout"
        self.sources = self.checkout / "lathe-cli/src/main"
        self.sources.mkdir(parents=True)
        for file in ("pom.xml", "lathe-cli/pom.xml", "lathe-cli/src/main/Main.java"):
            (self.checkout / file).touch()
        shutil.copytree(ROOT / "scripts", self.checkout / "scripts")
        shutil.copy(ROOT / "lathe", self.checkout)
        script(self.checkout / "mvnw", MAVEN)
        jdk(folder / "old", "17.0.15")
        (folder / "link").symlink_to("a checkout/lathe")

    def start(self, *arguments):
        environment = {
            "PATH": f"{self.folder}/tools:{self.folder}/old/bin:/usr/bin:/bin",
            "HOME": str(self.folder / "my home"),
            "JAVA_HOME": str(self.folder / "old"),
            "LATHE_JDK_PATH": str(self.folder / "jdks"),
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [self.folder / "link", *arguments], env=environment, cwd="/", **pipes
        )

    def run(self, *arguments):
        process = self.start(*arguments)
        out, err = process.communicate()
        return process.returncode, out.splitlines(), err

    def builds(self):
        return len((self.checkout / "builds.txt").read_text().splitlines())


@pytest.fixture
def bare(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def machine(bare):
    jdk(bare.folder / "jdks/a", "1.8.0")
    jdk(bare.folder / "jdks/b", "26")
    return bare


def test_a_newer_jdk_is_found_and_arguments_arrive_whole(machine):
    status, out, _ = machine.run("a b", "*", "")
    assert (status, out[0]) == (0, "26")
    assert out[-4:] == ["io.lathe.internal.cli.Main", "a b", "*", ""]


def test_without_a_jdk_one_line_says_what_to_install(bare):
    status, out, err = bare.run()
    assert (status, out, err.count("\n")) == (1, [], 1)
    assert "install JDK 25" in err


def test_conda_installs_a_jdk_once(bare):
    jdk(bare.folder / "package/lib/jvm", "25.0.1")
    install = 'while [ "$1" != -p ]; do shift; done; cp -R "${0%/tools/*}/package" "$2"'
    script(bare.folder / "tools/conda", install)
    _, out, err = bare.run()
    assert out[0] == "25.0.1"
    assert "installing conda-forge's openjdk=25" in err
    assert bare.run()[2] == ""


def test_a_failed_installation_says_what_to_install(bare):
    script(bare.folder / "tools/conda", "exit 1")
    status, _, err = bare.run()
    assert status == 1
    assert "install JDK 25" in err.splitlines()[-1]


@pytest.mark.parametrize("change", [Path.touch, Path.unlink])
def test_it_builds_only_after_a_change(machine, change):
    assert "building" in machine.run()[2]
    assert machine.run()[2] == ""
    change(machine.sources / "Main.java")
    assert "building" in machine.run()[2]
    assert machine.builds() == 2


def test_only_the_copy_of_a_deleted_resource_goes_and_its_jar_with_it(machine):
    dist = machine.checkout / "integrations/some/target/dist"
    source = dist / "../../src/main/resources/page.txt"
    made = [dist / "classes/page.txt", dist / "some.jar"]
    for file in (*made, source):
        script(file, "")
    machine.run()
    assert all(file.exists() for file in made)
    source.unlink()
    machine.run()
    assert not any(file.exists() for file in made)


def test_starts_at_once_share_one_build(machine):
    processes = [machine.start() for _ in range(4)]
    assert [process.communicate()[0].split()[0] for process in processes] == ["26"] * 4
    assert machine.builds() == 1


def test_a_failed_build_never_falls_back_on_the_last_one(machine):
    machine.run()
    (machine.sources / "broken").touch()
    for _ in range(2):
        status, out, err = machine.run()
        assert (status, out) == (1, [])
        assert "Broken.java: error" in err
