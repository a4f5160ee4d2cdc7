"""The command that the user typed, for messages that suggest another one."""

import sys
from pathlib import Path


def get_program_name() -> str:
    """Return `scrapy` or `weightcrawl`, whether it was run as a script or with `python -m`."""
    script = Path(sys.argv[0] if sys.argv else "")
    name = script.parent.name if script.stem in ("__main__", "cmdline") else script.stem
    return "scrapy" if name == "scrapy" else "weightcrawl"
