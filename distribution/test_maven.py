"""The Maven repository, and a project outside the checkout that uses it."""

import os
import re
import shutil
import zipfile
from xml.etree import ElementTree

from conftest import ANY_WINNER, QUICK, ROOT, run


def published(release, ending):
    files = release.glob(f"maven/io/lathe/*/*/*{ending}")
    return {file.parents[1].name: file for file in files}


def entries(jar):
    with zipfile.ZipFile(jar) as archive:
        return archive.namelist()


def test_what_is_published_is_what_the_bom_lists(release):
    poms = published(release, ".pom")
    bom = ElementTree.parse(poms.pop("lathe-bom"))
    assert bom.find("{*}dependencies") is None
    assert {name.text for name in bom.iterfind(".//{*}dependency/{*}artifactId")} == set(poms)
    assert set(published(release, "[0-9].jar")) == set(poms)
    assert not published(release, "-tests.jar")
    for pom in poms.values():
        assert not re.search("<parent>|<profile>|>test<|junit|lathe-testing", pom.read_text()), pom


def test_each_class_has_its_source(release):
    sources = published(release, "-sources.jar")
    for module, jar in published(release, "[0-9].jar").items():
        wanted = {re.sub(r"(\$.*)?\.class", ".java", name) for name in entries(jar)}
        assert {name for name in wanted if name.endswith(".java")} <= set(entries(sources[module]))


def test_the_javadoc_is_that_of_the_pinned_api(release):
    pinned = {}
    for block in re.split(r"\n(?=\S)", (ROOT / "docs/public-api.txt").read_text()):
        pinned[re.search(r"io\.lathe[\w.$]+", block)[0].replace("$", ".")] = block
    pages = {}
    for jar in published(release, "-javadoc.jar").values():
        with zipfile.ZipFile(jar) as archive:
            for name in archive.namelist():
                if re.fullmatch(r"io/[a-z0-9/]+/[A-Z][\w.]*\.html", name):
                    pages[name[:-5].replace("/", ".")] = archive.read(name).decode()
    assert set(pages) == set(pinned)
    for name, page in pages.items():
        assert "io.lathe.internal" not in page, f"{name}: an @Internal member lacks @hidden"
        for method in re.findall(r'<section class="detail" id="(\w+)\(', page):
            assert f".{method}(" in pinned[name], f"{name}.{method} lacks @hidden"


def without_lathe(cache, view):
    """Makes a local repository that shares all of the user's except Lathe's own artifacts."""
    (view / "io").mkdir(parents=True)
    for entry in (*cache.glob("*"), *cache.glob("io/*")):
        if str(entry.relative_to(cache)) not in ("io", "io/lathe"):
            (view / entry.relative_to(cache)).symlink_to(entry)
    return view


def test_the_sample_optimizes_and_serves(release, maven_cache, jdk, job, tmp_path):
    sample = tmp_path / "my project"
    shutil.copytree(ROOT / "examples/maven", sample, ignore=shutil.ignore_patterns("target"))
    run(
        ROOT / "mvnw",
        "-q",
        "-B",
        "--strict-checksums",
        f"-Dmaven.repo.local={without_lathe(maven_cache, tmp_path / 'repository')}",
        f"-Dlathe.repository={(release / 'maven').as_uri()}",
        "package",
        cwd=sample,
        env=os.environ | {"JAVA_HOME": str(jdk), "MAVEN_OPTS": f"{QUICK} -XX:+UseSerialGC"},
    )

    def java(module, *arguments):
        jar = sample / module / f"target/{module}.jar"
        command = (jdk / "bin/java", QUICK, ANY_WINNER, "-jar", jar, *arguments)
        assert run(*command, cwd=job.folder, env={"LANG": "C.UTF-8"}).stderr == ""

    java("optimize", "my model.onnx", "x.npz", "bundle")
    java("serve", "bundle", "x.npz", "y.npz")
    job.check("y.npz")
    ours = sample.glob("serve/target/lib/lathe-*")
    assert {jar.name.split("-")[1] for jar in ours} == {"core", "graph", "ort"}
