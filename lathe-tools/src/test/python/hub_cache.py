"""Uses a cache that Lathe has filled, and adds a repository to it, with huggingface_hub."""

import os
import sys
from pathlib import Path


def share(home: Path) -> None:
    # The library reads its settings when it is imported.
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING"))]:
        del os.environ[name]
    os.environ.update(
        HF_HOME=str(home),
        HF_ENDPOINT=(home / "endpoint").read_text(),
        HF_HUB_DISABLE_TELEMETRY="1",
        no_proxy="127.0.0.1",
    )
    from huggingface_hub import hf_hub_download, scan_cache_dir

    scan = scan_cache_dir()
    assert not scan.warnings, scan.warnings
    assert {repo.repo_id: repo.nb_files for repo in scan.repos} == {"o/r": 3, "o/only": 1}
    print("found", hf_hub_download("o/r", "onnx/model.onnx", local_files_only=True))
    for file in ("model.onnx", "w"):
        hf_hub_download("o/theirs", file)


if __name__ == "__main__":
    {"share": share}[sys.argv[1]](Path(sys.argv[2]))
