"""Remake screenshots/demo.gif from the real binary. It needs what screenshots.py needs."""

import copy
import re
import time

import pyte
from PIL import Image
from terminal import Terminal, picture_of

from screenshots import PICTURES, demo, workbench

SIZE = (120, 28)


class Film:
    """The screens that a terminal has shown, each with its milliseconds."""

    def __init__(self, terminal: Terminal) -> None:
        """Start with no frame."""
        self.terminal = terminal
        self.frames: list[tuple[pyte.Screen, int]] = []

    def keep(self, milliseconds: int) -> None:
        """Add the screen as it is now."""
        screen = pyte.Screen(*SIZE)
        for row in range(SIZE[1]):
            screen.buffer[row] = copy.copy(self.terminal.screen.buffer[row])
        self.frames.append((screen, milliseconds))

    def follow(self, pattern: str) -> None:
        """Add what is drawn, at its own pace, until the screen matches."""
        deadline = time.monotonic() + 60
        while not re.search(pattern, "\n".join(self.terminal.screen.display)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the screen never showed {pattern!r}")
            self.keep(150)
            self.terminal.read(0.15)

    def step(self, keys: str, pattern: str, milliseconds: int = 2000) -> None:
        """Press keys, and hold the screen that they lead to. The wait for it is left out."""
        self.terminal.press(*keys)
        self.terminal.wait_for(pattern)
        self.terminal.read(1)
        self.keep(milliseconds)

    def save(self) -> None:
        """Write the frames, with one palette for all."""
        pictures = [picture_of(screen) for screen, _ in self.frames]
        width, height = pictures[0].size
        sheet = Image.new("RGB", (width, height * len(pictures)))
        for number, picture in enumerate(pictures):
            sheet.paste(picture, (0, height * number))
        palette = sheet.quantize(128)
        first, *rest = [it.quantize(palette=palette, dither=Image.Dither.NONE) for it in pictures]
        lengths = [milliseconds for _, milliseconds in self.frames]
        first.save(
            PICTURES / "demo.gif", save_all=True, append_images=rest, duration=lengths, loop=0
        )


def main() -> None:
    """Film a model's fix, the proven ones, the pull request, a review and a bundle."""
    with workbench(demo, SIZE) as terminal:
        film = Film(terminal)
        film.follow(r"\+ +return ast.literal_eval\(text\)")
        film.step("", r"score \d+/10", 3000)
        film.step("a", "✓ 1", 1500)
        terminal.wait_for(r"\[1\] 5 proven")
        film.step("1", "is:proven")
        film.step("Oy", r"Approved \d+ edits", 1200)
        film.step("P", "Final check:", 3000)
        film.step("y", "Pushed fixdeck/", 1500)
        film.step("\x1bU", "edits its words", 800)
        film.step("a", "per_guest", 3000)
        film.step("q", "All findings", 300)
        film.step("B\r", "baseline", 3000)
    film.save()


if __name__ == "__main__":
    main()
