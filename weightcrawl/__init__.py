"""Turn websites into search-ready text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from weightcrawl.version import __version__

if TYPE_CHECKING:
    from weightcrawl.addon import Addon
    from weightcrawl.api import Crawl, crawl, read_page
    from weightcrawl.exceptions import CrawlError, UserError
    from weightcrawl.extract.documents import Unreadable
    from weightcrawl.linkextractors import PageLinkExtractor
    from weightcrawl.parsers import Page, Parsed, Parser, after, before
    from weightcrawl.search.searcher import Searcher
    from weightcrawl.spiders.weighted import WeightedSpider

__all__ = [
    "Addon",
    "Crawl",
    "CrawlError",
    "Page",
    "PageLinkExtractor",
    "Parsed",
    "Parser",
    "Searcher",
    "Unreadable",
    "UserError",
    "WeightedSpider",
    "__version__",
    "after",
    "before",
    "crawl",
    "read_page",
]

_MODULES = {
    "Addon": "addon",
    **dict.fromkeys(("Crawl", "crawl", "read_page"), "api"),
    **dict.fromkeys(("CrawlError", "UserError"), "exceptions"),
    **dict.fromkeys(("Page", "Parsed", "Parser", "after", "before"), "parsers"),
    "PageLinkExtractor": "linkextractors",
    "Searcher": "search.searcher",
    "Unreadable": "extract.documents",
    "WeightedSpider": "spiders.weighted",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that each command loads only what it needs."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
