"""The review's row of the benchmark: fixdeck beside PR-Agent, on one diff and an instant model."""

import os
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from endpoint import endpoint
from packages import WHEELS, repository, ruff_config

PEER = "pr-agent==0.43.0"
FINDING = "The list may be empty."
REPLY = f"""```yaml
review:
  estimated_effort_to_review_[1-5]: 2
  relevant_tests: "No"
  security_concerns: "No"
  key_issues_to_review:
    - relevant_file: PATH
      issue_header: Possible bug
      issue_content: {FINDING}
      start_line: LINE
      end_line: LINE
```"""


def peer() -> Path:
    """Install PR-Agent once, in an environment of its own, and give that folder."""
    home = WHEELS.with_name(PEER)
    if not (home / "bin/pr-agent").exists():
        python = shutil.which("python3.13") or shutil.which("python3.12")
        if not python:
            raise SystemExit("PR-Agent needs python3.12 or python3.13 on the PATH")
        subprocess.run([python, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-q", PEER], check=True)
    return home


def rows(binary: Path, work: Path) -> list[tuple[str, str, str]]:
    """Review what ruff changes in requests."""
    folder = repository("requests==2.34.2", work / "requests", ruff_config("E,F,I,UP,B,SIM"))
    subprocess.run(["ruff", "check", "-q", "--no-cache", "--fix-only"], cwd=folder, check=True)
    diff = work / "change.diff"
    diff.write_bytes(subprocess.check_output(["git", "diff"], cwd=folder))
    path, line = re.findall(r"\+\+\+ b/(.+)\n@@ \S+ \+(\d+)", diff.read_text())[0]
    reply, home = REPLY.replace("PATH", path).replace("LINE", line), peer()
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(work),
        "OPENAI__KEY": "dummy",
        "CONFIG__MODEL": "gpt-4o",
        # These keep it from fetching its price list and its tokenizer.
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "TIKTOKEN_CACHE_DIR": str(next(home.glob("lib/*/site-packages/litellm/*/tokenizers"))),
    }

    def seconds(*command: str | Path) -> float:
        began = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if FINDING not in done.stdout:
            raise SystemExit(f"{command[0]} printed no review: {done.stdout}{done.stderr}")
        return time.perf_counter() - began

    with endpoint(lambda _: reply) as model:
        env |= {**model, "OPENAI__API_BASE": model["OPENAI_BASE_URL"]}
        rounds = [
            (
                seconds(binary, "review", "--diff-file", diff, "--set=llm.cache=false"),
                seconds(home / "bin/pr-agent", "--diff-file", diff, "review"),
            )
            for _ in range(6)
        ]
    ours, theirs = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
    what = f"`review --diff-file`, {len(diff.read_text().splitlines())} lines, an instant model"
    return [
        (what, "1/20 of PR-Agent", f"1/{theirs / ours:.0f} ({ours:.3f} s against {theirs:.2f} s)")
    ]
