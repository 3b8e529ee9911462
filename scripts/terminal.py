"""Drive a program in a pseudo-terminal, and draw its screen as a picture."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

FONT_SIZE = 15
CELL = (9, 19)
MARGIN = 10
# DejaVu Sans Mono has no Braille for the spinner; its proportional sibling has.
FONTS = {
    "plain": "DejaVuSansMono.ttf",
    "bold": "DejaVuSansMono-Bold.ttf",
    "symbols": "DejaVuSans.ttf",
}


class Terminal:
    """A running program and the screen that it has drawn."""

    def __init__(
        self, command: Sequence[str], size: tuple[int, int], env: Mapping[str, str]
    ) -> None:
        """Start the command on a terminal of `size` columns and rows."""
        self.screen = pyte.Screen(*size)
        self.stream = pyte.ByteStream(self.screen)
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env={**env, "TERM": "xterm-256color"},
            preexec_fn=lambda: os.login_tty(0),
        )
        os.close(slave)

    def read(self, seconds: float) -> None:
        """Take in what the program draws for a while."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.master], [], [], left)[0]:
                try:
                    self.stream.feed(os.read(self.master, 1 << 16))
                except OSError:
                    return

    def drain(self, seconds: float) -> None:
        """Throw away what the program draws for a while, which is much quicker than reading it."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.master], [], [], left)[0]:
                try:
                    os.read(self.master, 1 << 16)
                except OSError:
                    return

    def wait_for(self, pattern: str, seconds: float = 120) -> None:
        """Wait until the screen matches a regular expression."""
        deadline = time.monotonic() + seconds
        while not re.search(pattern, text := "\n".join(self.screen.display)):
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise TimeoutError(f"the screen never showed {pattern!r}:\n{text}")
            self.read(0.05)

    def press(self, *keys: str) -> None:
        """Type each string, and give the program a moment after it."""
        for key in keys:
            os.write(self.master, key.encode())
            self.read(0.3)

    def close(self) -> None:
        """End the program."""
        self.process.terminate()
        while self.process.poll() is None:
            self.drain(0.05)


def colour(name: str, default: str) -> str:
    """Turn one of pyte's colours into one of Pillow's."""
    if name == "default":
        return default
    return f"#{name}" if re.fullmatch("[0-9a-f]{6}", name) else name.removeprefix("bright")


def picture_of(screen: pyte.Screen) -> Image.Image:
    """Draw every cell of the screen."""
    fonts = {kind: ImageFont.truetype(name, FONT_SIZE) for kind, name in FONTS.items()}
    width, height = CELL
    ground = colour(screen.buffer[1][0].bg, "#000000")
    size = (screen.columns * width + 2 * MARGIN, screen.lines * height + 2 * MARGIN)
    picture = Image.new("RGB", size, ground)
    draw = ImageDraw.Draw(picture)
    cells = [
        (MARGIN + column * width, MARGIN + row * height, screen.buffer[row][column])
        for row in range(screen.lines)
        for column in range(screen.columns)
    ]
    for x, y, cell in cells:
        fill = colour(cell.fg, "#cccccc") if cell.reverse else colour(cell.bg, ground)
        draw.rectangle((x, y, x + width - 1, y + height - 1), fill=fill)
    for x, y, cell in cells:
        ink = colour(cell.bg, ground) if cell.reverse else colour(cell.fg, "#cccccc")
        kind = "symbols" if "\u2800" <= cell.data <= "\u28ff" else "bold" if cell.bold else "plain"
        draw.text((x, y), cell.data, font=fonts[kind], fill=ink)
        if cell.underscore:
            draw.line((x, y + height - 2, x + width, y + height - 2), fill=ink)
    return picture


def save_picture(screen: pyte.Screen, path: Path) -> None:
    """Save the screen as a PNG file."""
    picture_of(screen).save(path, optimize=True)
