"""A stock CrawlSpider that makes the same buckets with CSS selectors: SEED OUTPUT."""

import sys
from urllib.parse import urlsplit

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

seed, output = sys.argv[1:]
BUCKETS = {
    "title": "title::text",
    "meta": "meta[name=description]::attr(content), meta[name=keywords]::attr(content)",
    "heading": "h1 ::text, h2 ::text, h3 ::text, h4 ::text, h5 ::text, h6 ::text",
    "emphasis": "b::text, strong::text, i::text, em::text, dt::text, th::text",
    "anchor": "a::text",
    "content": "body ::text",
}


class StockSiteSpider(CrawlSpider):
    name = "stock"
    start_urls = (seed,)
    allowed_domains = (urlsplit(seed).hostname,)
    rules = (Rule(LinkExtractor(), callback="parse_page", follow=True),)

    def parse_page(self, response):
        if isinstance(response, HtmlResponse):
            buckets = {name: " ".join(response.css(css).getall()) for name, css in BUCKETS.items()}
            yield {"url": response.url, "buckets": buckets}


process = AsyncCrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 16,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "LOG_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "FEEDS": {output: {"format": "jsonlines", "mode": "overwrite"}},
    }
)
process.crawl(StockSiteSpider)
process.start()
