"""Remake the pictures in screenshots/ from the real binary, on the demo repository.

Needs fixdeck and the linters of tests/requirements.txt on the PATH, and the DejaVu fonts.
The pictures that show a model's work are remade only if FIXDECK_MODEL names a real one.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from terminal import Terminal, save_picture

PICTURES = Path(__file__).resolve().parent.parent / "screenshots"
WIDE = (124, 32)


@contextmanager
def demo(size: tuple[int, int], theme: str, model: str = "") -> Iterator[Terminal]:
    """Open the workbench on a new demo repository."""
    with tempfile.TemporaryDirectory() as home:
        env = {"XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home, "FIXDECK_MODEL": model}
        settings = [f"--set=ui.theme={theme}", "--set=plan.ahead=0"]
        command = ["fixdeck", "demo", f"--dir={home}/pantry", *settings]
        terminal = Terminal(command, size, os.environ | env)
        try:
            terminal.wait_for("Queue")
            yield terminal
        finally:
            terminal.close()


def save(terminal: Terminal, name: str, pattern: str, settle: float = 1.5) -> None:
    """Save the screen once it shows the pattern."""
    terminal.wait_for(pattern)
    terminal.read(settle)
    save_picture(terminal.screen, PICTURES / f"{name}.png")


def main() -> None:
    """Walk through the demo."""
    with demo(WIDE, "dark") as terminal:
        terminal.press("n", "n", "n", "a", "a", "n", "n")
        save(terminal, "queue", "target gone")
        terminal.press("e")
        save(terminal, "editor", "Editing")
        terminal.press("\x1b", "g", "A", "y")
        terminal.wait_for(r"Approved \d+ edits")
        terminal.press("P")
        save(terminal, "preview", "Final check:")
        terminal.press("\x1b", "B", "\r")
        save(terminal, "bundle", "baseline")
    with demo((80, 24), "light") as terminal:
        terminal.press("/SIM118\r")
        save(terminal, "light-80x24", "target gone")
    if model := os.environ.get("FIXDECK_MODEL"):
        with demo(WIDE, "dark", model) as terminal:
            save(terminal, "streaming", r"\+ +return ast", settle=0)
            save(terminal, "model-fix", r"score \d+/10|unscored")


if __name__ == "__main__":
    main()
