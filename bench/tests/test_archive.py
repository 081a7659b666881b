import subprocess
import tarfile

from lathe_bench.archive import Archive


def test_the_archive_follows_its_files(tmp_path):
    folder, target = tmp_path / "run", tmp_path / "logs.tar.gz"
    (folder / "bundle").mkdir(parents=True)
    (folder / "a.log").write_text("begun")
    (folder / "bundle/model.onnx").write_text("large")
    archive = Archive(folder, target)
    archive.write()
    files = {"a.log": "ended" * 200, "bundle/plan.json": "", "bundle/tuning.json": "x" * 512}
    for name, text in files.items():
        (folder / name).write_text(text)
    archive.write()
    with tarfile.open(target) as tar:
        assert {each.name: tar.extractfile(each).read().decode() for each in tar} == files
    assert subprocess.check_output(["tar", "-tzf", target], text=True).split() == list(files)
