"""Send django's fixable backlog to a real Gitea in rounds, and check what a maintainer would.

It needs GITEA_URL and GITEA_TOKEN for a Gitea of your own, and ruff on the PATH.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from itertools import permutations
from pathlib import Path
from typing import Any

from packages import repository, ruff_config

BINARY = os.environ.get("FIXDECK_BIN", str(Path("target/release/fixdeck").resolve()))
URL = os.environ["GITEA_URL"]
NAME = f"django-{int(time.time())}"
SPLIT = ["pr", "--split=rule", "--max-open=3", "--set=forge.kind=gitea", "--format=json"]


def api(method: str, route: str, body: object = None) -> Any:  # noqa: ANN401
    """Call the forge, and wait while it says that it is still checking a pull request."""
    headers = {
        "Authorization": f"token {os.environ['GITEA_TOKEN']}",
        "Content-Type": "application/json",
    }
    request = urllib.request.Request(
        f"{URL}/api/v1/{route}", json.dumps(body).encode(), headers, method=method
    )
    for _ in range(60):
        try:
            with urllib.request.urlopen(request) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            if error.code != 405:
                raise
            time.sleep(1)
    sys.exit(f"{route} stays refused")


class Clone:
    """The maintainer's checkout."""

    def __init__(self, folder: Path) -> None:
        """Make the repository, with a baseline and every verified fix approved."""
        self.folder = repository("django==5.2.20", folder, ruff_config("E,F,I,UP,B,SIM"))
        self.repo = "repos/" + api("POST", "user/repos", {"name": NAME})["full_name"]
        self.run(BINARY, "baseline", "--no-extras")
        self.commit("Add a baseline")
        address = URL.replace("://", f"://token:{os.environ['GITEA_TOKEN']}@")
        self.run("git", "remote", "add", "origin", f"{address}/{self.repo[6:]}.git")
        self.run("git", "push", "-qu", "origin", "main")
        self.run(BINARY, "fix", "--no-llm", "--no-extras", "--approve=verified")

    def run(self, *command: str) -> str:
        """Run a command that has to succeed, and show its warnings."""
        return subprocess.run(
            command, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def commit(self, message: str) -> None:
        """Commit all that is on disk."""
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", message)

    def entries(self) -> int:
        """Count the baseline's entries."""
        return int(json.loads(self.run(BINARY, "stats", "--format=json"))["baseline"]["entries"])

    def end_state(self) -> str:
        """Name the Python files as they are once every approved edit is in them."""
        patch = subprocess.run(
            [BINARY, "diff"], cwd=self.folder, check=True, stdout=subprocess.PIPE
        ).stdout
        subprocess.run(
            ["git", "apply", "--index", "--allow-empty"], cwd=self.folder, input=patch, check=True
        )
        tree = self.run("git", "write-tree").strip()
        self.run("git", "reset", "-q", "--hard")
        return tree

    def merge_in_every_order(self, commits: list[str]) -> None:
        """Fail on a conflict, or if two orders give different trees."""
        start = self.run("git", "rev-parse", "HEAD").strip()
        trees = set()
        for order in permutations(commits):
            for commit in order:
                self.run("git", "merge", "-q", "--no-edit", commit)
            trees.add(self.run("git", "rev-parse", "HEAD^{tree}"))
            self.run("git", "reset", "-q", "--hard", start)
        assert len(trees) == 1


def main() -> None:
    """Run the rounds, as many as the first argument says."""
    with tempfile.TemporaryDirectory() as work:
        clone = Clone(Path(work, "django"))
        goal = clone.end_state()
        moved: set[str] = set()
        for number in range(1, int(sys.argv[1]) + 1):
            start = time.perf_counter()
            result = json.loads(clone.run(BINARY, *SPLIT))
            pulls = result["pull_requests"]
            waiting = sum(entry["edits"] for entry in result["waiting"])
            seconds = time.perf_counter() - start
            print(f"Round {number}, {seconds:.0f} s: {waiting} wait, {len(result['failing'])} fail")
            for other in result["others"]:
                print(f"  {other['state']}: {other['branch']}")
            for pull in pulls:
                verb = "updated" if pull["updated"] else "opened"
                print(f"  {verb} {pull['number']}: {pull['title']}")
            assert len(api("GET", f"{clone.repo}/pulls?state=open")) <= 3
            if not pulls:
                break
            clone.merge_in_every_order([pull["commit"] for pull in pulls])

            if number == 1:
                api("PATCH", f"{clone.repo}/pulls/{pulls.pop(1)['number']}", {"state": "closed"})
            kept = pulls.pop(0) if len(pulls) > 1 and number <= 3 else None
            for pull in reversed(pulls):
                before = clone.entries()
                style = ["merge", "squash", "rebase"][pull["number"] % 3]
                api(
                    "POST",
                    f"{clone.repo}/pulls/{pull['number']}/merge",
                    {"Do": style, "delete_branch_after_merge": style == "squash"},
                )
                clone.run("git", "pull", "-q", "--ff-only")
                clone.run(BINARY, "scan", "--check", "--no-extras")
                print(f"  merged {pull['number']} by {style}: {before} become {clone.entries()}")
                assert clone.entries() < before
            if kept:
                # Main moves, in files that an open pull request changes.
                for name in [name for name in kept["files_changed"] if name.endswith(".py")][:5]:
                    with (clone.folder / name).open("a") as file:
                        file.write("\n\n# Added later.\n")
                    moved.add(name)
                clone.commit("Move main")
                clone.run("git", "push", "-q")

        changed = clone.run(
            "git", "diff", "-U0", goal, clone.end_state(), "--", "*.py"
        ).splitlines()
        others = [
            line
            for line in changed
            if line[0] in "+-"
            and line[1:3] not in ("++", "--")
            and line not in ("+", "+# Added later.")
        ]
        print(f"Main moved in {len(moved)} files. Lines lost or added besides: {len(others)}")
        print("\n".join(others[:40]))
        print(clone.run(BINARY, "stats"))


if __name__ == "__main__":
    main()
