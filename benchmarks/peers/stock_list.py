"""A stock spider for a list of URLs, set up as Scrapy's "Broad Crawls" advises: LIST OUTPUT."""

import sys
from pathlib import Path

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess

urls, output = sys.argv[1:]


class StockListSpider(Spider):
    name = "stock"
    start_urls = Path(urls).read_text().split()

    def parse(self, response):
        yield {
            "url": response.url,
            "title": response.css("title::text").get(),
            "keywords": response.css("meta[name=keywords]::attr(content)").get(),
            "description": response.css("meta[name=description]::attr(content)").get(),
        }


process = AsyncCrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 256,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
        "REACTOR_THREADPOOL_MAXSIZE": 20,
        "COOKIES_ENABLED": False,
        "RETRY_ENABLED": False,
        "DOWNLOAD_TIMEOUT": 15,
        "LOG_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "FEEDS": {output: {"format": "jsonlines", "mode": "overwrite"}},
    }
)
process.crawl(StockListSpider)
process.start()
