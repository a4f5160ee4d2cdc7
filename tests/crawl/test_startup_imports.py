"""Modules that the crawl's own process must not import at start-up."""

import subprocess
import sys

from tests.support.project import ROOT


def test_spider_does_not_import_the_html_parser():
    code = (
        "import sys, weightcrawl.spiders.weighted, weightcrawl.worker.response_handler;"
        "print(*{'turbohtml', 'markdown_it'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).split() == []
