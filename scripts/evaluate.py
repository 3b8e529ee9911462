"""Take findings drawn by seed from real packages through the model that the environment names.

Needs fixdeck, ruff, mypy, bandit and pydocstyle on the PATH, and FIXDECK_MODEL set.
Prints each finding with its verdict and diff, then the totals.
"""

import argparse
import json
import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packages import repository, ruff_config

PACKAGES = ["requests==2.34.2", "flask==3.1.3", "rich==15.0.0", "python-dateutil==2.9.0.post0"]
QUOTAS = {"ruff": 15, "mypy": 5, "bandit": 5, "pydocstyle": 5}
CONFIG = {
    **ruff_config("E,F,B,SIM"),
    "mypy.ini": "[mypy]\nignore_missing_imports = True\ncheck_untyped_defs = True\n"
    "disable_error_code = import-untyped\n",
    "setup.cfg": "[pydocstyle]\nselect = D101,D102,D103,D105,D107,D400,D419\n",
}
COMMANDS = {
    "ruff": ["ruff", "check", "--no-cache", "--output-format=json"],
    "mypy": ["mypy", "--output=json", "--cache-dir=/dev/null", "."],
    "bandit": ["bandit", "-q", "-r", "-f", "json", "."],
    "pydocstyle": ["pydocstyle", "."],
}


@dataclass(frozen=True, order=True)
class Finding:
    """One finding that its tool cannot fix, as a report of its own."""

    package: str
    tool: str
    rule: str
    report: str


def findings(folder: Path, tool: str) -> list[Finding]:
    """Run a tool, and split what it prints into one report for each finding."""
    run = subprocess.run(COMMANDS[tool], cwd=folder, capture_output=True, text=True, check=False)
    printed = run.stdout.replace(f"{folder}/", "")
    lines = [line for line in printed.splitlines() if line.strip()]
    if tool == "ruff":
        found = [(e["code"], json.dumps([e])) for e in json.loads(printed) if not e["fix"]]
    elif tool == "mypy":
        entries = [json.loads(line) for line in lines]
        found = [(e["code"], json.dumps(e)) for e in entries if e["severity"] == "error"]
    elif tool == "bandit":
        results = json.loads(printed)["results"]
        found = [(e["test_id"], json.dumps({"results": [e], "metrics": {}})) for e in results]
    else:
        pairs = zip(lines[::2], lines[1::2], strict=True)
        found = [(rule.strip()[:4], f"{place}\n{rule}\n") for place, rule in pairs]
    return [Finding(folder.name, tool, rule, report) for rule, report in found]


def draw(pool: list[Finding], seed: int) -> list[Finding]:
    """Pick a rule and then a finding, so that no common rule fills the sample."""
    chance = random.Random(seed)
    drawn: list[Finding] = []
    for tool, quota in QUOTAS.items():
        left = sorted(finding for finding in pool if finding.tool == tool)
        for _ in range(quota):
            rule = chance.choice(sorted({finding.rule for finding in left}))
            drawn.append(chance.choice([finding for finding in left if finding.rule == rule]))
            left.remove(drawn[-1])
    return drawn


def attempt(folder: Path, finding: Finding, reflect: bool) -> dict[str, Any]:
    """Run fixdeck on one finding, with one retry, no cache and no earlier decisions."""
    for state in (folder / ".git" / "fixdeck").glob("state.db*"):
        state.unlink()
    settings = ["llm.retries=1", f"llm.reflect={str(reflect).lower()}"]
    command = ["fixdeck", "fix", "-", "--format=json", *(f"--set={s}" for s in settings)]
    run = subprocess.run(
        command, cwd=folder, input=finding.report, capture_output=True, text=True, check=False
    )
    if not run.stdout:
        raise SystemExit(run.stderr)
    result: dict[str, Any] = json.loads(run.stdout)
    return result


def main() -> None:
    """Run one draw."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--reflect", action="store_true", help="ask for scores too")
    parser.add_argument("--skip", type=int, default=0, help="carry on after so many findings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        folders = [repository(spec, root / spec.split("==")[0], CONFIG) for spec in PACKAGES]
        pool = [found for folder in folders for tool in QUOTAS for found in findings(folder, tool)]
        drawn = draw(pool, options.seed)[options.skip :]
        verified = unwarned = declined = tokens = 0
        for number, finding in enumerate(drawn, options.skip + 1):
            result = attempt(root / finding.package, finding, options.reflect)
            usage = result["usage"]
            tokens += usage["prompt_tokens"] + usage["completion_tokens"]
            edit = (result["edits"] or result["failures"])[0]
            verdict = edit.get("verdict", "no edit")
            verified += verdict == "verified"
            unwarned += verdict == "verified" and not edit["warnings"]
            declined += any(failure["declined"] for failure in result["failures"])
            print(f"## {number}. {finding.package} {finding.tool} {finding.rule}: {verdict}")
            print(
                f"{usage['requests']} requests. {edit['reason'] or ''}", *edit.get("warnings", [])
            )
            print(edit.get("diff", ""), flush=True)
        print(f"{verified} of {len(drawn)} verified, {unwarned} with no warning")
        print(f"{declined} declined; {tokens // len(drawn)} tokens a finding")


if __name__ == "__main__":
    main()
