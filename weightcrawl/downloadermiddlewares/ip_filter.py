"""Apply the IP address filter in crawls that use another download handler."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from weightcrawl.core.downloader_components import CRAWL_HANDLERS
from weightcrawl.download.network import Network, get_network
from weightcrawl.download.settings import refuse_twisted_settings, warn_of_inapplicable_settings


class GuardMiddleware:
    """Refuses a host unless the filter of `network` allows all of its IP addresses.

    `GuardedDownloadHandler` connects only to allowed addresses, but any other handler resolves the
    name again and may pick any of them.
    """

    def __init__(self, network: Network) -> None:
        self._network = network

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Validate the download settings of `crawler`, and create the middleware.

        Raise NotConfigured if `GuardedDownloadHandler` handles all HTTP requests.
        """
        network = get_network(crawler)  # also validates the network settings
        settings = crawler.settings
        warn_of_inapplicable_settings(settings)
        handlers = settings.getwithbase("DOWNLOAD_HANDLERS")
        uses_default_handlers = all(
            handlers[scheme] == CRAWL_HANDLERS[scheme] for scheme in ("http", "https")
        )
        if uses_default_handlers and not settings.getdict("DOWNLOAD_HANDLERS_BY_NAME"):
            refuse_twisted_settings(settings)
            raise NotConfigured
        return cls(network)

    async def process_request(self, request: Request) -> None:
        """Raise RequestRefused if the host of `request` has an IP address that is not allowed."""
        if request.url.startswith(("http:", "https:")):
            provenance = self._network.get_provenance(request)
            has_proxy = bool(request.meta.get("proxy"))
            await self._network.ip_filter.check_all_addresses(
                request.url, provenance, has_proxy=has_proxy
            )
