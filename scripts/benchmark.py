"""Run fixdeck beside the bare tool, and print a table of the bars and what was measured.

Needs ruff on the PATH, and pip to fetch the packages. Name some groups to run only those.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import benchmark_review
import benchmark_screen
from endpoint import endpoint
from packages import commit, repository, ruff_config

Row = tuple[str, str, str]
ROUNDS = 5
FIX_RULES = "E,F,I,UP,B,SIM"
SCAN = ["scan", "--tool=ruff", "--format=json"]
FIX = ["fix", "--tool=ruff", "--no-llm", "--approve=verified"]


@dataclass
class Cost:
    """Wall seconds, and the peak megabytes of the largest process."""

    seconds: float
    megabytes: float


def run(folder: Path, *command: str | Path, **env: str) -> Cost:
    """Run a command with nothing of our environment but the PATH. It prints to `../printed`."""
    home = folder.with_name(f"{folder.name}-home")
    env = {"PATH": os.environ["PATH"], "HOME": str(home), **env}
    with folder.with_name("printed").open("w") as printed, tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=env, stdout=printed, stderr=said)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            said.seek(0)
            raise SystemExit(f"{command} failed: {said.read()}")
    kilobyte = 1 if os.uname().sysname == "Darwin" else 1024
    return Cost(seconds, usage.ru_maxrss * kilobyte / 1e6)


def printed(folder: Path) -> str:
    """Give what the last command printed."""
    return folder.with_name("printed").read_text()


def findings(folder: Path) -> int:
    """Count the signals that the last scan printed, without holding them."""
    with folder.with_name("printed").open() as lines:
        return sum('"severity":' in line for line in lines)


def cold(folder: Path) -> Path:
    """Put the files back, and take away fixdeck's state and its scratch checkout."""
    subprocess.run(["git", "checkout", "-q", "."], cwd=folder, check=True)
    # Deleting thousands of files would keep the disk busy during the next run.
    for kept in [folder / ".git/fixdeck", folder.with_name(f"{folder.name}-home")]:
        if kept.exists():
            kept.rename(Path(tempfile.mkdtemp(dir=folder.parent)) / "old")
    os.sync()
    return folder


def in_turn(*works: Callable[[], Cost], times: int = ROUNDS) -> list[Cost]:
    """Do each in turn, several times, and give the medians."""
    rounds = [[work() for work in works] for _ in range(times)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.megabytes for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]


def beside(ours: Cost, theirs: Cost) -> str:
    """Word a ratio of times."""
    ratio = ours.seconds / theirs.seconds
    return f"{ratio:.1f}x ({ours.seconds:.2f} s against {theirs.seconds:.2f} s)"


def scan(binary: Path, work: Path) -> list[Row]:
    """Time a warm scan."""
    folder = repository("django==5.2.20", work / "django", ruff_config("ALL"))
    run(folder, binary, *SCAN)
    os.sync()
    theirs, ours = in_turn(
        lambda: run(folder, "ruff", "check", "--no-cache", "--output-format=json"),
        lambda: run(folder, binary, *SCAN),
    )
    return [
        (f"Warm scan, django, {findings(folder):,} findings", "1.3x ruff", beside(ours, theirs))
    ]


def fix(binary: Path, work: Path) -> list[Row]:
    """Time a cold fix."""
    folder = repository("django==5.2.20", work / "django", ruff_config(FIX_RULES))
    theirs, ours = in_turn(
        lambda: run(cold(folder), "ruff", "check", "--no-cache", "--fix"),
        lambda: run(cold(folder), binary, *FIX),
    )
    edits = int(printed(folder).splitlines()[-2].split()[0])
    return [(f"Cold fix, django, {edits:,} edits", "4x ruff --fix", beside(ours, theirs))]


def baseline(binary: Path, work: Path) -> list[Row]:
    """Time the gate with a large baseline, against the same scan without one."""
    plain = repository("django==5.2.20", work / "plain", ruff_config("ALL"))
    held = repository("django==5.2.20", work / "held", ruff_config("ALL"))
    run(held, binary, "baseline", "--tool=ruff")
    commit(held, {})
    lines = (held / "fixdeck.baseline").read_text().splitlines()
    entries = sum(1 for line in lines if line and not line.startswith("#"))
    run(plain, binary, *SCAN)
    run(held, binary, *SCAN, "--check")
    os.sync()
    theirs, ours = in_turn(
        lambda: run(plain, binary, *SCAN),
        lambda: run(held, binary, *SCAN, "--check"),
    )
    return [(f"`scan --check`, django, {entries:,} entries", "1.2x a scan", beside(ours, theirs))]


def audit(binary: Path, work: Path) -> list[Row]:
    """Time the audit of a commit that changes ten files."""
    folder = repository("django==5.2.20", work / "django", ruff_config(FIX_RULES))
    changed = sorted((folder / "django/db/models").glob("[a-z]*.py"))[:10]
    for file in changed:
        file.write_text(f"{file.read_text()}import os  # noqa: E402\n")
    commit(folder, {})
    command = ["audit", "HEAD~1..HEAD", "--tool=ruff", "--format=json"]
    run(folder, binary, *command)
    if len(json.loads(printed(folder))["hidden"]) != len(changed):
        raise SystemExit("the audit missed a suppression")
    os.sync()
    theirs, ours = in_turn(
        lambda: run(folder, "ruff", "check", "--no-cache"),
        lambda: run(folder, binary, *command),
    )
    return [("`audit` of ten files, django", "3x ruff", beside(ours, theirs))]


def growth(binary: Path, work: Path) -> list[Row]:
    """Scan and fix ten times the findings: in ten times the files, in one file, and on one line."""

    def files(count: int) -> Path:
        names = (f"p{nth // 100}/m{nth}.py" for nth in range(5000 * count))
        sources = dict.fromkeys(names, "import os\n\nX = 1\n")
        return commit(work / f"files{count}", sources | ruff_config("F"))

    def one_line(count: int) -> Path:
        line = "é = f'é'; " * (2000 * count)
        return commit(work / f"line{count}", {"a.py": f"{line}\n", **ruff_config("F")})

    def one_file(count: int) -> Path:
        lines = "".join(f"x{nth} = f'{nth}'\n" for nth in range(2000 * count))
        return commit(work / f"file{count}", {"a.py": lines, **ruff_config("F")})

    def row(what: str, command: list[str], small: Path, large: Path) -> Row:
        one, ten = in_turn(
            lambda: run(cold(small), binary, *command),
            lambda: run(cold(large), binary, *command),
            times=1,
        )
        time_, memory = ten.seconds / one.seconds, ten.megabytes / one.megabytes
        return f"Ten times the findings: {what}", "12x", f"{time_:.1f}x time, {memory:.1f}x memory"

    shapes = {
        "5,000 and 50,000 files": files,
        "2,000 and 20,000 in one file": one_file,
        "2,000 and 20,000 on one non-ASCII line": one_line,
    }
    pairs = {shape: (make(1), make(10)) for shape, make in shapes.items()}
    return [
        row(f"{command[0]}, {shape}", command, *pair)
        for shape, pair in pairs.items()
        for command in ([SCAN] if shapes[shape] is one_line else [SCAN, FIX])
    ]


def model(binary: Path, work: Path) -> list[Row]:
    """Fix, verify and score 200 groups on a server that takes 200 ms a request."""
    groups, delay, concurrency = 200, 0.2, 4
    source = "def f{}(text):\n    try:\n        return int(text)\n    except:\n        return 0\n"
    files = {f"m{nth}.py": source.format(nth) for nth in range(groups)}
    folder = commit(work / "sample", files | ruff_config("E722"))
    requests: list[str] = []

    def slowly(messages: list[str]) -> str:
        requests.append(prompt := messages[-1])
        time.sleep(delay)
        if "Code to fix" not in prompt:
            return "Score: 8\nReason: It is small."
        code = prompt.split("Code to fix")[1].split("```")[1]
        return f"```{code.replace('except:', 'except ValueError:')}```"

    settings = ["--set=plan.group_size=1", f"--set=llm.concurrency={concurrency}"]
    command = ["fix", "--tool=ruff", "--format=json", *settings]
    with endpoint(slowly) as variables:
        ours = run(folder, binary, *command, **variables)
    verdicts = [edit["verdict"] for edit in json.loads(printed(folder))["edits"]]
    if verdicts != ["verified"] * groups:
        raise SystemExit(f"only {verdicts.count('verified')} of {groups} fixes were verified")
    ideal = len(requests) * delay / concurrency
    what = f"{groups} model-bound groups, {len(requests)} requests, {concurrency} at a time"
    measured = f"{ours.seconds / ideal:.2f}x ({ours.seconds:.1f} s against {ideal:.1f} s)"
    return [(what, "1.25x the ideal", measured)]


def load(binary: Path, work: Path) -> list[Row]:
    """Measure the memory of reading a very large report, and confirming it with ruff."""
    folder = repository("sympy==1.14.0", work / "sympy", ruff_config("ALL"))
    run(folder, "ruff", "check", "--no-cache", "--output-format=json")
    report = folder.with_name("printed").rename(work / "report.json")
    ours = run(folder, binary, *SCAN, report)
    size = report.stat().st_size / 1e6
    what = f"Load sympy's report, {findings(folder):,} findings in {size:.0f} MB"
    return [(what, "400 MB", f"{ours.megabytes:.0f} MB, in {ours.seconds:.1f} s")]


GROUPS: dict[str, Callable[[Path, Path], list[Row]]] = {
    "scan": scan,
    "fix": fix,
    "baseline": baseline,
    "audit": audit,
    "growth": growth,
    "model": model,
    "load": load,
    "screen": benchmark_screen.rows,
    "opening": benchmark_screen.opening,
    "review": benchmark_review.rows,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--binary", type=Path, default=Path("target/release/fixdeck"))
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}; there are {', '.join(GROUPS)}")
    if not args.binary.is_file() or not shutil.which("ruff"):
        parser.error(f"it needs {args.binary} (cargo build --release), and ruff on the PATH")
    print("| Work | At most | Measured |\n|---|---|---|")
    for group in args.groups or GROUPS:
        with tempfile.TemporaryDirectory() as temporary:
            for cells in GROUPS[group](args.binary.resolve(), Path(temporary)):
                print(f"| {' | '.join(cells)} |", flush=True)
