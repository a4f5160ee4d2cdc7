"""Time each export of a site's crawl, and of a crawl with ten times its pages."""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from timing import SCRAPY, build_crawl_command, measure_command

CHANGED_PAGE_COUNT = 100  # pages that `--since` selects
CHANGED_AT = "2999-01-01T00:00:00Z"  # later than the `changed_at` of all other pages
EXPORTS = {
    **{
        extension: ["-O", f"pages.{extension}"]
        for extension in ("jsonl", "jsonl.gz", "jsonl.zst", "csv.gz", "parquet", "sqlite")
    },
    "chunks": ["--rows", "chunks", "-O", "chunks.jsonl"],
    "since": ["--rows", "chunks", "--since", CHANGED_AT, "-O", "changes.jsonl"],
}


def replicate_pages(path, copy_count):
    """Store each page in `path` under `copy_count` URLs, which is faster than crawling them."""
    with closing(sqlite3.connect(path)) as db, db:
        [(max_id,)] = db.execute("SELECT max(id) FROM urls")
        for table in ("urls", "pages", "contents"):
            names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            for copy in range(1, copy_count):
                overrides = {"id": f"id + {copy * max_id}", "url": f"url || '?copy={copy}'"}
                values = ", ".join(overrides.get(name, name) for name in names)
                db.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE id <= {max_id}")
        db.execute(
            "UPDATE pages SET changed_at = ? WHERE id IN"
            " (SELECT id FROM pages WHERE id % 50 = 0 ORDER BY id LIMIT ?)",
            (CHANGED_AT, CHANGED_PAGE_COUNT),
        )


def prepare_databases(seed, directory):
    """Yield each copy count and its database for `seed`, reusing those in `directory`."""
    original_path = directory / "crawl.db"
    if not original_path.exists():
        measure_command(
            build_crawl_command("-L", "ERROR", seed=seed, markdown=True, db=original_path),
            directory,
        )
    for copy_count in (1, 10):
        if not (path := directory / f"{copy_count}.db").exists():
            with closing(sqlite3.connect(original_path)) as db:
                db.execute("VACUUM INTO ?", (str(path),))
            replicate_pages(path, copy_count)
        yield copy_count, path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(EXPORTS))
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="keeps the databases")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        databases = list(
            prepare_databases(options.seed, (options.keep or Path(temp_directory)).resolve())
        )
        for name in options.names or EXPORTS:
            for copy_count, path in databases:
                with tempfile.TemporaryDirectory() as directory:
                    result = measure_command(
                        [*SCRAPY, "export", "--db", path, *EXPORTS[name]], directory
                    )
                    size = sum(file.stat().st_size for file in Path(directory).iterdir()) / 1024**2
                print(
                    f"{name:10}{copy_count:3}×{result.seconds:8.1f} s"
                    f"{result.cpu_seconds:8.1f} s of CPU"
                    f"{result.megabytes:6.0f} MB{size:8.0f} MB written",
                    flush=True,
                )
