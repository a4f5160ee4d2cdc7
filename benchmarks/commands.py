"""Time what follows a crawl of any site: a refresh, exports, the report, indexing and search."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from timing import OUTPUT, SCRAPY, build_crawl_command, measure_command

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed")
    parser.add_argument(
        "--pagefind", metavar="DIRECTORY", help="the site's files, to index them too"
    )
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    search = [*SCRAPY, "search", "string value"]
    commands = {
        "first crawl": build_crawl_command(seed=options.seed),
        "refresh, unchanged": build_crawl_command(seed=options.seed),
        **{
            f"export -O {name}": [*SCRAPY, "export", "-O", name]
            for name in (OUTPUT, "pages.csv", "pages.sqlite")
        },
        "report": [*SCRAPY, "report"],
        "index and search": search,
        "search": search,
    }
    if options.pagefind:
        site = Path(options.pagefind).resolve()
        commands["pagefind"] = [
            sys.executable,
            "-m",
            "pagefind",
            "-s",
            site,
            "--output-path",
            "index",
        ]
    results = {name: [] for name in commands}
    for _ in range(options.runs):
        with tempfile.TemporaryDirectory() as directory:
            for name, command in commands.items():
                results[name].append(measure_command(command, directory))
    for name, runs in results.items():
        seconds, megabytes, *_ = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:26}{seconds:7.2f} s {megabytes:5.0f} MB")
