"""Scrapy's CLOSESPIDER_* settings, for a crawl in which an unchanged page yields no item."""

from http import HTTPStatus

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.closespider import CloseSpider
from scrapy.http import Response


class RefreshAwareCloseSpider(CloseSpider):
    """Counts a 304 response as an item, since its stored record reaches the feeds."""

    def __init__(self, crawler: Crawler) -> None:
        # Connected first, so that the item is counted before Scrapy checks the page count.
        crawler.signals.connect(self._count_unchanged_page, signals.response_received)
        super().__init__(crawler)

    def _count_unchanged_page(self, response: Response, spider: Spider) -> None:
        if response.status == HTTPStatus.NOT_MODIFIED:
            self.item_scraped(None, spider)
            self.counter["pagecount_since_last_item"] = -1  # `page_count` then makes it 0
            if self.close_on["timeout_no_item"]:
                self.item_scraped_no_item(None, spider)
