"""The public API for site parsers. This package does not depend on Scrapy."""

from weightcrawl.extract.documents import Unreadable
from weightcrawl.parsers.base import Parsed, Parser
from weightcrawl.parsers.page import Page
from weightcrawl.parsers.steps import after, before

__all__ = ["Page", "Parsed", "Parser", "Unreadable", "after", "before"]
