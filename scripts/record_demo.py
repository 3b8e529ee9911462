"""Record what a real model says of the demo, for `fixdeck demo` to play back.

Needs the linters of tests/requirements.txt on the PATH, OPENAI_BASE_URL and FIXDECK_MODEL.
fixdeck runs this script again as its `llm.command`, and every reply is kept as it came.
A reply that is in the recording already is not asked for again.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORDING = ROOT / "fixtures/demo-recording.json"
# What tells one prompt from another, and does not vary with the versions of the tools.
MARKS = [
    r"Code to fix, from [^\n]*\n```.*?```\n\n\S+ \S+",
    r"Review this fix for:\n\S+ \S+",
    r"```diff\n.*?```",
    r"Review the added lines",
]


def keep(folder: Path, marks: list[str], reply: str) -> None:
    """Note a reply, and give it to fixdeck."""
    with (folder / "replies").open("a") as kept:
        print(json.dumps({"prompt_has": marks, "reply": reply}), file=kept)
    print(reply)


def relay(folder: Path) -> None:
    """Pass the prompt on stdin to the model, and print and keep its reply."""
    prompt = sys.stdin.read()
    for known in json.loads(RECORDING.read_text())["replies"]:
        if all(mark in prompt for mark in known["prompt_has"]):
            keep(folder, known["prompt_has"], known["reply"])
            return
    task = prompt.split("Your task:\n")[-1]
    messages = [{"role": "user", "content": task}]
    if task != prompt:
        system, example, answer, _ = re.split(r"An example:\n|Its answer:\n|Your task:\n", prompt)
        earlier = zip(["system", "user", "assistant"], [system, example, answer], strict=True)
        messages[:0] = [{"role": role, "content": text.strip()} for role, text in earlier]
    body = {
        "model": os.environ["RECORDED_MODEL"],
        "messages": messages,
        "temperature": 0,
        "max_tokens": 600,
    }
    request = urllib.request.Request(
        f"{os.environ['OPENAI_BASE_URL']}/chat/completions",
        json.dumps(body).encode(),
        {
            "Content-Type": "application/json",
            "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}",
        },
    )
    with urllib.request.urlopen(request) as response:
        reply = json.load(response)["choices"][0]["message"]["content"]
    marks = [found[0] for mark in MARKS if (found := re.search(mark, task, re.DOTALL))]
    if not marks:
        raise SystemExit("this prompt has nothing to know it by")
    keep(folder, marks, reply)


def main() -> None:
    """Fix the demo's findings and review its branch."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="what the screen calls the model")
    parser.add_argument("--binary", default=str(ROOT / "target/release/fixdeck"))
    parser.add_argument("--relay", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.relay:
        relay(options.relay)
        return
    with tempfile.TemporaryDirectory() as work:
        env = dict(os.environ)
        env["RECORDED_MODEL"] = env.pop("FIXDECK_MODEL")
        command = json.dumps([sys.executable, __file__, options.name, f"--relay={work}"])
        settings = [f"llm.command={command}", "llm.retries=0", "llm.concurrency=1"]
        common = [options.binary, *(f"--set={it}" for it in settings), "--no-extras"]
        for step in [
            ["demo", f"--dir={work}/demo"],
            [f"-C{work}/demo", "fix"],
            [f"-C{work}/demo", "review", "main..portions"],
        ]:
            subprocess.run([*common, *step, "--format=text"], env=env, check=True)
        replies = [json.loads(line) for line in Path(work, "replies").read_text().splitlines()]
    recording = json.dumps({"model": options.name, "replies": replies}, indent=2)
    RECORDING.write_text(f"{recording}\n")


if __name__ == "__main__":
    main()
