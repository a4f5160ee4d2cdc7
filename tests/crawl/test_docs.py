"""The docs' `sh` and `python` examples run as written, in order, against the example site."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from tests.support.project import ROOT, index_by_path
from tests.support.services import find_free_port, require_onnxruntime
from weightcrawl.core import defaults
from weightcrawl.core.arguments import Arguments
from weightcrawl.items import FIELDS
from weightcrawl.urls.policy import SkipReason

BLOCK = re.compile(r"^```(sh|python|json)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


def read_document(page):
    return (ROOT / page).read_text("utf-8")


@pytest.fixture
def port(project):
    shutil.copytree(ROOT / "examples", project.directory / "examples")
    shutil.copy(ROOT / "scrapy.cfg", project.directory)
    port = str(find_free_port())
    command = [
        sys.executable,
        "-u",
        "-m",
        "http.server",
        "-b",
        "127.0.0.1",
        "-d",
        "examples/site",
        port,
    ]
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=project.directory, **quiet) as server:
        server.stdout.readline()
        visits = "examples/visits.sql"
        project.write(visits, project.read(visits).replace("8000", port))
        yield port
        server.terminate()


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(read_document(page))])
def test_documented_examples_run(project, port, page, request):
    blocks = BLOCK.findall(read_document(page).replace("8000", port))
    if any("render=" in code for _, code in blocks):
        request.getfixturevalue("chromium")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks:
        if "fastembed" in code:
            require_onnxruntime()
        if language == "json":
            record = index_by_path(project.read_records())["/green.html"]
            shown = json.loads(code)
            assert shown == {name: record[name] for name in shown}
            continue
        done = subprocess.run(
            ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code],
            cwd=project.directory,
            env=project.environment | {"PATH": path},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, code + done.stderr


def test_reference_lists_all_public_names():
    names = [argument.name for argument in fields(Arguments)]
    names += [
        *FIELDS,
        *SkipReason,
        *(name for name in vars(defaults) if name.startswith("WEIGHTCRAWL")),
    ]
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in reference] == []


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_relative_links_and_anchors_exist(page):
    prose = re.sub(
        r"^```.*?^```|`[^`\n]*`", "", read_document(page), flags=re.MULTILINE | re.DOTALL
    )
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]


def test_readme_links_every_manual_page():
    assert [page for page in PAGES[1:] if f"({page})" not in read_document("README.md")] == []
