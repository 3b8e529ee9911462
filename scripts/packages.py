"""Make a git repository of a published Python package, as real work for fixdeck."""

import shutil
import subprocess
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path

WHEELS = Path(__file__).resolve().parent.parent / "target" / "wheels"


def repository(spec: str, folder: Path, config: Mapping[str, str]) -> Path:
    """Unpack the wheel for `name==version` into a new folder, add config files, and commit."""
    wheels = WHEELS / spec
    if not any(wheels.glob("*.whl")):
        download = ["pip", "download", "-q", "--no-deps", "--only-binary=:all:", "-d"]
        subprocess.run([sys.executable, "-m", *download, str(wheels), spec], check=True)
    folder.mkdir(parents=True)
    with zipfile.ZipFile(next(wheels.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    for extra in [*folder.glob("*.dist-info"), *folder.glob("*.data")]:
        shutil.rmtree(extra)
    return commit(folder, config)


def commit(folder: Path, files: Mapping[str, str]) -> Path:
    """Add these files to a folder, and commit all that it holds."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    for step in [
        ["-c", "init.defaultBranch=main", "init", "-q"],
        ["config", "user.name", "Sample"],
        ["config", "user.email", "sample@example.invalid"],
        ["add", "-A"],
        ["commit", "-qm", "Import", "--allow-empty"],
    ]:
        subprocess.run(["git", *step], cwd=folder, check=True)
    return folder


def ruff_config(rules: str) -> dict[str, str]:
    """Give a ruff.toml that selects these comma-separated rules."""
    return {"ruff.toml": f'target-version = "py311"\n\n[lint]\nselect = {rules.split(",")}\n'}
