"""The `weightcrawl` command, run as a user would, in an empty directory."""

import gzip
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil

ROOT = Path(__file__).parents[2]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def get_url_path(url):
    return url.removeprefix("{}://{}".format(*urlsplit(url)))


def index_by_path(records):
    found = {get_url_path(record["url"]): record for record in records}
    assert len(found) == len(records), "a page has two records"
    return found


def get_depths(records):
    return {path: record["depth"] for path, record in records.items()}


def parse_json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class Project:
    def __init__(self, directory):
        self.directory, self.log = directory, ""
        self.environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{directory}"}
        self._started = []

    def write(self, name, content):
        (self.directory / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )

    def read(self, name):
        return (self.directory / name).read_text("utf-8")

    def start(self, *args, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [sys.executable, "-m", "weightcrawl", *map(str, args)],
            cwd=self.directory,
            env=self.environment,
            encoding="utf-8",
            **pipes | options,
        )
        self._started.append(process)
        return process

    def finish(self, process, status=0, stdin=None):
        output, self.log = process.communicate(stdin, timeout=150)
        assert process.returncode == status, self.log
        return output

    def run(self, *args, status=0, stdin=None, **options):
        return self.finish(self.start(*args, **options), status, stdin)

    def build_command(self, *options, settings=None, **arguments):
        """A crawl's command line. Without options it writes pages.jsonl."""
        args = ["crawl", "weighted", *(options or ("-O", "pages.jsonl"))]
        for flag, pairs in (("-a", arguments), ("-s", settings or {})):
            args += [word for name, value in pairs.items() for word in (flag, f"{name}={value}")]
        return args

    def read_records(self, name="pages.jsonl"):
        return parse_json_lines(self.read(name))

    def crawl(self, site, **arguments):
        """Crawl a MockSite or a URL, and return the records by path."""
        self.run(*self.build_command(seed=getattr(site, "url", site), **arguments))
        assert "Traceback" not in self.log, self.log
        return index_by_path(self.read_records())

    def run_failing(self, *args, status=2):
        """The message of a command that must fail."""
        self.run(*args, status=status)
        assert "Traceback" not in self.log, self.log
        return self.log

    def read_problems(self, *options):
        return parse_json_lines(self.run("report", "--json", *options))

    def read_reasons(self):
        return {get_url_path(problem["url"]): problem["reason"] for problem in self.read_problems()}

    def close(self):
        for process in self._started:
            process.kill()
            process.communicate()


def get_duplicate_marks(records):
    return {
        path: get_url_path(record["duplicate_of"])
        for path, record in records.items()
        if record["duplicate_of"]
    }


def read_all_output(project):
    """The log, and the names and contents of all files."""
    files = [path for path in project.directory.rglob("*") if path.is_file()]
    contents = [(gzip.decompress if f.suffix == ".gz" else bytes)(f.read_bytes()) for f in files]
    return f"{project.log}{[f.relative_to(project.directory) for f in files]}{contents}"
