"""Measure figures on real packages. Needs fixdeck and ruff on the PATH.

safe     how many files `fix --approve safe` leaves with the same bytes as `ruff check --fix`
proofs   how many of ruff's verified edits are proven, checked against Python's own parser
prompts  the size of first-attempt prompts, against a loopback server that declines every request
"""

import argparse
import ast
import functools
import json
import os
import re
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


def patch(folder: Path) -> bytes:
    """Return the approved edits, which the final check has no say in."""
    return subprocess.run(["fixdeck", "diff"], cwd=folder, capture_output=True, check=True).stdout


def safe(root: Path) -> None:
    """Compare the two, file by file."""
    for spec in ["rich==15.0.0", "django==5.2.20"]:
        for rules in ["E,F,I,UP,B,SIM", "ALL"]:
            ours = repository(spec, root / f"{spec}-{rules}", ruff_config(rules))
            theirs = Path(shutil.copytree(ours, f"{ours}-ruff"))
            output(theirs, "ruff", "check", "--no-cache", "--fix-only", "--silent")
            output(ours, "fixdeck", "fix", "--tool=ruff", "--no-llm", "--approve=safe")
            subprocess.run(["git", "apply"], cwd=ours, input=patch(ours), check=True)
            listed = "".join(output(side, "git", "diff", "--name-only") for side in (ours, theirs))
            changed = set(listed.splitlines())
            for name in changed:
                ast.parse((ours / name).read_bytes(), name)
            differ = [n for n in changed if (ours / n).read_bytes() != (theirs / n).read_bytes()]
            same = len(changed) - len(differ)
            print(f"{spec} {rules}: {same} of {len(changed)} the same, all parse", *differ)


def bare_tree(source: bytes, keep_annotations: bool) -> str:
    """Return a file's tree without docstrings, and perhaps without annotations."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.kind = None
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
        for field in ("annotation", "returns"):
            if hasattr(node, field) and not keep_annotations:
                setattr(node, field, None)
    if not keep_annotations:
        of_types = ("typing", "collections.abc")
        tree.body = [n for n in tree.body if getattr(n, "module", "") not in of_types]
    return ast.dump(tree)


def with_diff(source: bytes, diff: str) -> bytes:
    """Apply one edit's diff."""
    lines = source.decode().splitlines(keepends=True) if source else []
    for hunk in reversed(re.split(r"(?m)^(?=@@ )", diff)[1:]):
        header, *body = hunk.splitlines(keepends=True)
        start = max(int(re.findall(r"\d+", header)[0]) - 1, 0)
        old = sum(line[0] in " -" for line in body)
        lines[start : start + old] = [line[1:] for line in body if line[0] in " +"]
    return "".join(lines).encode()


def proofs(root: Path) -> None:
    """Count the grades, and compare the trees of each edit that is said to keep the code."""
    for spec in ["rich==15.0.0", "django==5.2.20"]:
        folder = repository(spec, root / spec, ruff_config("ALL"))
        command = ["fixdeck", "fix", "--tool=ruff", "--no-llm", "--format=json"]
        edits = json.loads(output(folder, *command))["edits"]
        verified = [edit for edit in edits if edit["verdict"] == "verified"]
        proven = [e for e in verified if e["proof"] != "tools_only" and not e["warnings"]]
        differ = []
        known = functools.cache(bare_tree)
        for edit in proven:
            source = (folder / edit["path"]).read_bytes()
            is_same = edit["proof"] == "same_code"
            if known(source, is_same) != bare_tree(with_diff(source, edit["diff"]), is_same):
                differ.append(edit["diff"])
        print(f"{spec}: {len(proven)} of {len(verified)} proven, {len(differ)} wrongly", *differ)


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
    figures = {"safe": safe, "proofs": proofs, "prompts": prompts}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figure", choices=figures)
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = f"{temporary}/cache"
        figures[parser.parse_args().figure](Path(temporary))
