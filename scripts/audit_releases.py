"""Audit the change between two consecutive releases of real packages, and print every entry."""

import argparse
import json
import shutil
import subprocess
import tarfile
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

from packages import commit

ROOT = Path(__file__).resolve().parent.parent
DOWNLOADS = ROOT / "target" / "releases"


def fetch(url: str, accept: str = "*/*") -> bytes:
    """Give the body of an address."""
    request = urllib.request.Request(url, headers={"Accept": accept, "User-Agent": "fixdeck"})
    with urllib.request.urlopen(request, timeout=120) as response:
        body: bytes = response.read()
    return body


def address(registry: str, name: str, version: str) -> str:
    """Give the address of a release's source archive."""
    if registry == "crates":
        return f"https://static.crates.io/crates/{name}/{name}-{version}.crate"
    if registry == "npm":
        return f"https://registry.npmjs.org/{name}/-/{name}-{version}.tgz"
    index = f"https://pypi.org/simple/{name}/"
    files = json.loads(fetch(index, "application/vnd.pypi.simple.v1+json"))["files"]
    found = next(file for file in files if file["filename"].endswith(f"-{version}.tar.gz"))
    return urllib.parse.urljoin(index, str(found["url"]))


def unpack(registry: str, name: str, version: str, folder: Path) -> None:
    """Replace the files of a folder with those of a release."""
    saved = DOWNLOADS / f"{registry}-{name}-{version}"
    if not saved.exists():
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
        saved.write_bytes(fetch(address(registry, name, version)))
    for old in folder.glob("*"):
        if old.name != ".git":
            shutil.rmtree(old) if old.is_dir() else old.unlink()
    with tempfile.TemporaryDirectory() as temporary:
        with tarfile.open(saved) as archive:
            archive.extractall(temporary, filter="data")
        top = next(Path(temporary).iterdir())
        shutil.copytree(top, folder, dirs_exist_ok=True)


def main() -> None:
    """Audit each line of a list: a registry, a name and two versions."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", type=Path)
    parser.add_argument("--binary", default=str(ROOT / "target/release/fixdeck"))
    parser.add_argument("--work", type=Path, default=DOWNLOADS / "repositories")
    options = parser.parse_args()
    for line in options.releases.read_text().splitlines():
        registry, name, old, new = line.split()
        folder = options.work / f"{name}-{new}"
        if not folder.exists():
            for version in (old, new):
                unpack(registry, name, version, folder)
                commit(folder, {})
        command = [options.binary, "audit", "HEAD~1..HEAD", "--tool=ruff", "--format=json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        print(f"{name} {old} to {new}: exit {done.returncode}")
        if not done.stdout:
            print(f"  {done.stderr.strip()}")
            continue
        audit = json.loads(done.stdout)
        for kind in ("hidden", "weakened_tests"):
            for entry in audit[kind]:
                print(f"  {kind} {entry['path']}:{entry['line']} {entry['reason']}")


if __name__ == "__main__":
    main()
