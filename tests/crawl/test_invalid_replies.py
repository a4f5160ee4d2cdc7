"""A parser process whose reply cannot be unpickled, in a real crawl."""

from tests.support.site import make_links

# Parser processes inherit PYTHONPATH, so they import this too.
SITE_CUSTOMIZATION = """
import sys

if "-P" in sys.orig_argv:
    from weightcrawl.parsers.service import ParserService

    class FailsToUnpickle:
        def __reduce__(self):
            return int, ("not a number",)

    def parse_source(self, url, *arguments, original=ParserService.parse_source):
        return FailsToUnpickle() if url.endswith("/bad") else original(self, url, *arguments)

    ParserService.parse_source = parse_source
"""


def test_invalid_reply_fails_only_its_page(site, project):
    project.write("sitecustomize.py", SITE_CUSTOMIZATION)
    site.pages |= {"/": make_links("bad", "good"), "/bad": "Coffee", "/good": "Tea"}
    assert set(project.crawl(site)) == {"/", "/good"}
    assert project.read_reasons() == {"/bad": "reader_crashed"}
