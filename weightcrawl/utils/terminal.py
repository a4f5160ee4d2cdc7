"""Colour and progress, on terminals only."""

import os
import re
import shutil
import sys
import time

# ANSI styles
BOLD = "1"
DIM = "2"
MARK = "1;33"

CLEAR_LINE = "\r\x1b[K"

_REDRAW_SECONDS = 0.1  # between redraws, which bounds their cost
_BAR_WIDTH = 30  # characters
# C0 controls other than tab and line feed, DEL, C1 controls, and bidirectional overrides.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"


def replace_controls(text: str) -> str:
    """Return `text` with a space for each control character that a terminal would obey."""
    return re.sub(rf"[\t\n{_CONTROLS}]", " ", text)


def escape_controls(text: str) -> str:
    """Return `text` with each control character as `\\uXXXX`. Tabs and line feeds stay."""
    return re.sub(f"[{_CONTROLS}]", lambda match: f"\\u{ord(match[0]):04x}", text)


def escape_json_controls(document: bytes) -> bytes:
    """Return UTF-8 JSON with the same value as `document`, and no raw control character."""
    return escape_controls(document.decode()).encode()


def apply_style(text: str, style: str) -> str:
    """Return `text` in the ANSI `style` if standard output is a terminal and NO_COLOR is unset."""
    uses_color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{style}m{text}\x1b[0m" if uses_color else text


def redraw_line(line: str) -> None:
    """Replace the current line of standard error with `line`, cut to the terminal's width."""
    sys.stderr.write(CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1])
    sys.stderr.flush()


class ProgressBar:
    """A progress callback that draws a bar on standard error, if that is a terminal."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._next_redraw_time = 0.0
        self._is_shown = sys.stderr.isatty()

    def __call__(self, fraction: float) -> None:
        """Redraw the bar for `fraction`, from 0 to 1, at a limited rate. Erase it at 1."""
        if self._is_shown and (fraction >= 1 or time.monotonic() >= self._next_redraw_time):
            self._next_redraw_time = time.monotonic() + _REDRAW_SECONDS
            bar = ("█" * int(fraction * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
            redraw_line(f"{self._title} {bar} {fraction:.0%}" if fraction < 1 else "")
