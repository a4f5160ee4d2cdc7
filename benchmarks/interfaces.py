"""Time one crawl through the command, through Python, and through the add-on in a new project."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import ENVIRONMENT, OUTPUT, SCRAPY, build_crawl_command, compare_commands

SCRIPT = "import weightcrawl; weightcrawl.crawl({!r}, settings={{'FEEDS': {{{!r}: {{}}}}}})"
SETTINGS = """ADDONS = {"weightcrawl.Addon": 0}
del DOWNLOAD_DELAY, CONCURRENT_REQUESTS_PER_DOMAIN
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as project:
        subprocess.run([*SCRAPY, "startproject", "shop", project], check=True, capture_output=True)
        with Path(project, "shop/settings.py").open("a") as settings:
            settings.write(SETTINGS)
        path = f"PYTHONPATH={project}:{ENVIRONMENT.get('PYTHONPATH', '')}"
        command = build_crawl_command(seed=options.seed)
        compare_commands(
            {
                "command": command,
                "Python": [sys.executable, "-c", SCRIPT.format(options.seed, OUTPUT)],
                "add-on": ["env", path, "SCRAPY_SETTINGS_MODULE=shop.settings", *command],
            },
            options.runs,
        )
