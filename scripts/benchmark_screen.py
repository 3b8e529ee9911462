"""The workbench's rows of the benchmark, measured through a pseudo-terminal. Linux only."""

import os
import re
import select
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from endpoint import endpoint
from packages import repository, ruff_config
from terminal import Terminal

Row = tuple[str, str, str]
SIZE = (160, 50)
MOVES = ["j"] * 12 + ["\x1b[6~", "n", "j", "j", "k", "\x1b[6~"]
DECISIONS = ["a", "a", "r", "j", "a", "u", "\x1b[6~", "n"]
FILTERS = [
    "rule:E501",
    "path:physics",
    "docstring",
    "mssng anottion",
    "fix:safe -rule:Q",
    "is:open",
]


def start(binary: Path, folder: Path, *args: str, **env: str) -> Terminal:
    """Open the workbench with ruff alone, and nothing of our environment but the PATH."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "COLORTERM": "truecolor", **env}
    return Terminal([str(binary), "-C", str(folder), "--tool=ruff", *args], SIZE, env)


def text(terminal: Terminal, row: int, width: int) -> str:
    """Give a row's letters and digits, which a spinner does not change."""
    cells = terminal.screen.buffer[row]
    return re.sub(r"[^\w/:▌]", "", "".join(cells[column].data for column in range(width)))


def cursor(terminal: Terminal) -> object:
    """Give what shows where the queue's cursor is."""
    rows = [row for row in range(SIZE[1]) if terminal.screen.buffer[row][1].data == "▌"]
    # When the list scrolls under the cursor, only the places change.
    return rows, re.findall(r"\.py:\d+", "".join(terminal.screen.display))


def tally(terminal: Terminal) -> object:
    """Give the header's counts."""
    return re.findall(r"\d+open.*rejected", text(terminal, 0, SIZE[0]))


def queue_title(terminal: Terminal) -> object:
    """Give the queue's title, with its count. A notice may stand above it."""
    return [title for row in range(1, 5) if "Queue" in (title := text(terminal, row, 40))]


def answer_time(terminal: Terminal, key: str, shown: Callable[[Terminal], object]) -> float | None:
    """Give the milliseconds from a key to the end of the frame in which `shown` changes."""
    terminal.read(0.01)
    before, sent, arrivals = shown(terminal), time.perf_counter(), []
    os.write(terminal.master, key.encode())
    for patience in [0.03, 0.1, 1.0]:
        # Reading the screen is slow, so it waits until the clock has been stopped.
        while (left := sent + patience - time.perf_counter()) > 0:
            if select.select([terminal.master], [], [], left)[0]:
                arrivals.append((os.read(terminal.master, 1 << 20), time.perf_counter()))
        found = None
        for data, at in arrivals:
            terminal.stream.feed(data)
            # A frame ends by hiding the terminal's own cursor.
            if found is None and b"\x1b[?25l" in data and shown(terminal) != before:
                found = (at - sent) * 1000
        if found is not None:
            return found
        arrivals.clear()
    return None


def paint(terminal: Terminal, keys: Iterable[str], pause: float = 0) -> str:
    """Word the times of these keys. One that changes nothing on screen has none."""
    times = []
    for key in keys:
        terminal.read(pause)
        times.append(answer_time(terminal, key, tally if key in "aru" else cursor))
    known = sorted(took for took in times if took is not None)
    p99 = known[len(known) * 99 // 100]
    return f"{p99:.1f} ms at p99, {statistics.median(known):.1f} ms median ({len(known)} keys)"


def cpu_ticks(terminal: Terminal) -> int:
    """Give the clock ticks that the process has used."""
    fields = Path(f"/proc/{terminal.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return int(fields[11]) + int(fields[12])


def endless(_: list[str]) -> Iterator[str]:
    """Write a hundred tokens a second."""
    while True:
        time.sleep(0.01)
        yield "word "


def first_frame(binary: Path, folder: Path, report: str) -> float:
    """Give the milliseconds from starting the program to the end of its first frame."""
    began, seen = time.perf_counter(), b""
    terminal = start(binary, folder, report)
    while b"\x1b[?25l" not in seen:
        seen += os.read(terminal.master, 1 << 16)
    took = (time.perf_counter() - began) * 1000
    terminal.close()
    return took


def large(binary: Path, work: Path) -> list[Row]:
    """Open sympy's report, and move, decide and filter in it."""
    folder, report = (
        repository("sympy==1.14.0", work / "sympy", ruff_config("ALL")),
        work / "report",
    )
    with report.open("w") as saved:
        command = ["ruff", "check", "--no-cache", "--output-format=json"]
        subprocess.run(command, cwd=folder, stdout=saved, stderr=subprocess.DEVNULL)
    terminal = start(binary, folder, str(report))
    terminal.wait_for("Queue")
    terminal.read(3)
    idle = -cpu_ticks(terminal)
    terminal.read(3)
    idle += cpu_ticks(terminal)
    moving = paint(terminal, MOVES * 12)
    filters = []
    for words in FILTERS:
        terminal.press("/")
        filters.append(answer_time(terminal, f"\x1b[200~{words}\x1b[201~", queue_title))
        terminal.press("\x1b")
    terminal.press("/fix:safe\r")
    deciding = paint(terminal, DECISIONS * 26)
    slowly = paint(terminal, DECISIONS * 13, pause=0.25)
    for _ in range(1000):
        os.write(terminal.master, b"a")
        terminal.drain(0.03)
    terminal.drain(3)
    status = Path(f"/proc/{terminal.process.pid}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    terminal.close()

    with endpoint(endless) as model:
        terminal = start(binary, folder, str(report), **model)
        terminal.wait_for("word word")
        streaming = paint(terminal, "jjjkkj" * 35)
        terminal.close()
    frame = statistics.median(first_frame(binary, folder, str(report)) for _ in range(9))
    slowest = max(took or float("inf") for took in filters)
    return [
        ("Key to paint, sympy: moving", "16 ms at p99", moving),
        ("Key to paint, sympy: deciding", "16 ms at p99", deciding),
        ("The same with pauses, in which the tools start", "16 ms at p99", slowly),
        ("Key to paint, sympy: moving while a model streams", "16 ms at p99", streaming),
        (f"A filter, sympy: the slowest of {len(FILTERS)}", "100 ms", f"{slowest:.0f} ms"),
        ("Peak memory after 1,000 decisions, sympy", "250 MB", f"{peak:.0f} MB"),
        ("First frame, sympy", "50 ms", f"{frame:.0f} ms"),
        ("CPU in three idle seconds", "none", f"{idle} ticks"),
    ]


def whole_pass(binary: Path, work: Path) -> list[Row]:
    """Decide every finding of rich that ruff has a fix for, and push."""
    folder = repository("rich==15.0.0", work / "rich", ruff_config("ALL"))
    subprocess.run(["git", "clone", "-q", "--bare", folder, work / "remote"], check=True)
    subprocess.run(["git", "remote", "add", "origin", work / "remote"], cwd=folder, check=True)
    began, terminal, keys = time.perf_counter(), start(binary, folder), 0
    steps = [
        ("Queue", "/fix:tool\r"),
        ("/fix:tool", "gA"),
        ("Approve all", "y"),
        (r"Approved \d+ edits", "gR"),
        ("Reject all|Nothing is open", "y"),
        (" 0 open", "P"),
        ("Final check", "y"),
    ]
    for pattern, pressed in steps:
        terminal.wait_for(pattern)
        terminal.press(pressed)
        keys += len(pressed)
    terminal.wait_for("Pushed fixdeck/")
    fixed, rejected = re.findall(r"(\d+) (?:fixed|rejected)", terminal.screen.display[0])
    terminal.close()
    measured = (
        f"{keys} keys, {time.perf_counter() - began:.0f} s: {fixed} fixed, {rejected} rejected"
    )
    return [("Decide all that ruff can fix in rich, and push", "100 keys", measured)]


def patterns(binary: Path, work: Path) -> list[Row]:
    """Count the edits of rich that its 40 largest patterns cover."""
    folder = repository("rich==15.0.0", work / "patterns", ruff_config("ALL"))
    command = [str(binary), "-C", str(folder), "--tool=ruff", "--set=ui.verify_on_open=0"]
    terminal = Terminal(command, (200, 400), {"PATH": os.environ["PATH"], "HOME": str(work)})
    terminal.wait_for("Queue")
    terminal.press("/fix:tool\r", "t")
    terminal.wait_for("by rule")
    terminal.read(2)
    rows = re.findall(r"▸ .*? (\d+) ┃", "\n".join(terminal.screen.display))
    terminal.close()
    sizes = sorted(map(int, rows), reverse=True)
    measured = f"{sum(sizes[:40]) / sum(sizes):.1%} of {sum(sizes):,}; {len(sizes)} patterns in all"
    return [("Edits that 40 patterns cover, rich", "at least 90%", measured)]


def opening(binary: Path, work: Path) -> list[Row]:
    """Open django with ruff and mypy, and then again."""
    config = ruff_config("E,F,I,UP,B,SIM") | {"mypy.ini": "[mypy]\nfiles = django\n"}
    folder = repository("django==5.2.20", work / "django", config)

    def sitting(log: Path) -> tuple[float, float, int]:
        command = [str(binary), "-C", str(folder), "--tool=ruff,mypy", f"--log-file={log}"]
        began = time.perf_counter()
        terminal = Terminal(command, SIZE, {"PATH": os.environ["PATH"], "HOME": str(work)})
        terminal.wait_for("Queue")
        first = time.perf_counter() - began
        terminal.wait_for(r"(?s)\A(?!.*mypy running)")
        full = time.perf_counter() - began
        runs = len(re.findall(r"/(?:ruff|mypy) (?!--version)", log.read_text()))
        terminal.read(1)
        terminal.close()
        return first, full, runs

    first, full, _ = sitting(work / "first.log")
    _, again, runs = sitting(work / "again.log")
    measured = f"1/{full / again:.0f} ({again:.2f} s against {full:.1f} s), {runs} runs"
    return [
        ("First findings, django with mypy", "", f"{first:.1f} s; all of them in {full:.1f} s"),
        ("Opening it again, to a full queue", "1/10, and no tool run", measured),
    ]


def rows(binary: Path, work: Path) -> list[Row]:
    """Measure all of it."""
    return patterns(binary, work) + whole_pass(binary, work) + large(binary, work)
