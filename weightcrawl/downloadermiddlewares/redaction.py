"""Keep log redaction installed after Scrapy has replaced its log handler."""

from typing import NoReturn

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from weightcrawl.scrapy_utils.logformatter import install_redaction


class LogRedactionMiddleware:
    """Installs the redaction filter again, and then disables itself.

    Scrapy replaces its root log handler after it has loaded add-ons and extensions. Downloader
    middlewares are the first components that every crawler builds after that.
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> NoReturn:
        """Install the filter for the settings of `crawler`, and raise NotConfigured."""
        install_redaction(crawler.settings)
        raise NotConfigured
