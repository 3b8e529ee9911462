"""Remake the pictures in screenshots/ from the real binary, on sample repositories.

Needs fixdeck and the linters of tests/requirements.txt on the PATH, and the DejaVu fonts.
The pictures that show a model's work are of the demo's recording.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from packages import repository, ruff_config
from terminal import Terminal, save_picture

PICTURES = Path(__file__).resolve().parent.parent / "screenshots"
WIDE = (124, 32)


@contextmanager
def workbench(
    args: Callable[[Path], list[str]],
    size: tuple[int, int] = WIDE,
    theme: str = "dark",
) -> Iterator[Terminal]:
    """Open the workbench with the arguments that `args` gives for a new folder."""
    with tempfile.TemporaryDirectory() as home:
        env = {"XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home, "FIXDECK_MODEL": ""}
        settings = [f"ui.theme={theme}", "ui.colours=truecolor", "ui.ascii=false", "plan.ahead=0"]
        command = ["fixdeck", *args(Path(home)), *(f"--set={setting}" for setting in settings)]
        terminal = Terminal(command, size, os.environ | env)
        try:
            terminal.wait_for("Queue")
            yield terminal
        finally:
            terminal.close()


def demo(home: Path) -> list[str]:
    """Give the arguments for the demo."""
    return ["demo", f"--dir={home}/pantry"]


def rich(home: Path) -> list[str]:
    """Give the arguments for a real backlog."""
    folder = repository("rich==15.0.0", home / "rich", ruff_config("ALL"))
    return ["-C", str(folder), "--tool=ruff"]


def save(terminal: Terminal, name: str, pattern: str, settle: float = 1.5) -> None:
    """Save the screen once it shows the pattern."""
    terminal.wait_for(pattern)
    terminal.read(settle)
    save_picture(terminal.screen, PICTURES / f"{name}.png")


def main() -> None:
    """Walk through the demo."""
    with workbench(demo) as terminal:
        save(terminal, "streaming", r"\+ +return", settle=0)
        save(terminal, "model-fix", r"score \d+/10")
        terminal.press("a", "a", "a")
        save(terminal, "queue", "target gone")
        terminal.press("e")
        save(terminal, "editor", "Editing")
        terminal.press("\x1b", "g", "A", "y")
        terminal.wait_for(r"Approved \d+ edits")
        terminal.press("P")
        save(terminal, "preview", "Final check:")
        terminal.press("\x1b", "B", "\r")
        save(terminal, "bundle", "baseline")
    with workbench(demo) as terminal:
        terminal.press("U")
        terminal.wait_for("edits its words")
        terminal.press("a")
        save(terminal, "review", "per_guest")
    with workbench(demo, (80, 24), "light") as terminal:
        terminal.press("/SIM118\r")
        save(terminal, "light-80x24", "target gone")
    with workbench(rich) as terminal:
        terminal.press("o")
        save(terminal, "overview", "By folder")
        terminal.press("o", "/fix:tool\r", "t")
        save(terminal, "patterns", "Examples")


if __name__ == "__main__":
    main()
