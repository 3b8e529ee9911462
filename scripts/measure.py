"""Measure two figures on real packages. Needs fixdeck and ruff on the PATH.

safe     how many files `fix --approve safe` leaves with the same bytes as `ruff check --fix`
prompts  the size of first-attempt prompts, against a loopback server that declines every request
"""

import argparse
import ast
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from endpoint import endpoint
from packages import repository, ruff_config


def output(folder: Path, *command: str, **env: str) -> str:
    """Run a command, and return what it prints."""
    run = subprocess.run(
        command, cwd=folder, env=os.environ | env, stdout=subprocess.PIPE, text=True, check=True
    )
    return run.stdout


def safe(root: Path) -> None:
    """Compare the two, file by file."""
    for spec in ["rich==15.0.0", "django==5.2.20"]:
        for rules in ["E,F,I,UP,B,SIM", "ALL"]:
            ours = repository(spec, root / f"{spec}-{rules}", ruff_config(rules))
            theirs = Path(shutil.copytree(ours, f"{ours}-ruff"))
            output(theirs, "ruff", "check", "--no-cache", "--fix-only", "--silent")
            output(ours, "fixdeck", "fix", "--tool=ruff", "--no-llm", "--approve=safe")
            output(ours, "fixdeck", "apply")
            listed = "".join(output(side, "git", "diff", "--name-only") for side in (ours, theirs))
            changed = set(listed.splitlines())
            for name in changed:
                ast.parse((ours / name).read_bytes(), name)
            differ = [n for n in changed if (ours / n).read_bytes() != (theirs / n).read_bytes()]
            same = len(changed) - len(differ)
            print(f"{spec} {rules}: {same} of {len(changed)} the same, all parse", *differ)


def prompts(root: Path) -> None:
    """Add up the bytes of every message sent."""
    sizes: list[int] = []

    def decline(messages: list[str]) -> str:
        sizes.append(sum(len(message.encode()) for message in messages))
        return "No."

    folder = repository("requests==2.34.2", root / "r", ruff_config("E,F,B,SIM,D101,D102,D103"))
    command = ["fixdeck", "fix", "--tool=ruff", "--format=json", "--set=llm.retries=0"]
    with endpoint(decline) as model:
        fixed = json.loads(output(folder, *command, **model))
    asked = sum(len(failure["signals"]) for failure in fixed["failures"])
    print(f"{asked} findings in {len(sizes)} requests: {sum(sizes) // asked} bytes a finding")


if __name__ == "__main__":
    figures = {"safe": safe, "prompts": prompts}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figure", choices=figures)
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = f"{temporary}/cache"
        figures[parser.parse_args().figure](Path(temporary))
