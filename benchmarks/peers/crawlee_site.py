"""Crawlee at its best, with its queue in memory: SEED OUTPUT [PAGES to render in Chromium]."""

import asyncio
import json
import logging
import shutil
import sys
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.http_clients import ImpitHttpClient
from crawlee.storage_clients import MemoryStorageClient

seed, output, *pages = sys.argv[1:]
COMMON = {
    "storage_client": MemoryStorageClient(),
    "configure_logging": False,
    "max_request_retries": 0,
    "concurrency_settings": ConcurrencySettings(
        min_concurrency=16, desired_concurrency=16, max_concurrency=16
    ),
}
IN_BROWSER = """() => ({
    title: document.title,
    headings: [...document.querySelectorAll("h1,h2,h3,h4,h5,h6")].map(h => h.textContent),
    text: document.body.innerText})"""


def make_parsel_crawler(write):
    from crawlee.crawlers import ParselCrawler

    async def handle_page(context):
        css = context.selector.css
        record = {
            "url": context.request.url,
            "title": css("title::text").get(),
            "headings": css("h1, h2, h3, h4, h5, h6").xpath("string()").getall(),
            "text": css("body").xpath("string()").get(),
        }
        write(record)
        await context.enqueue_links()

    client = ImpitHttpClient(verify=False)  # the benchmark's certificate is its own
    return ParselCrawler(request_handler=handle_page, http_client=client, **COMMON)


def make_playwright_crawler(write):
    from crawlee.crawlers import PlaywrightCrawler

    async def handle_page(context):
        write({"url": context.request.url, **await context.page.evaluate(IN_BROWSER)})
        await context.enqueue_links()

    return PlaywrightCrawler(
        request_handler=handle_page,
        max_requests_per_crawl=int(pages[0]),
        browser_launch_options={
            "executable_path": shutil.which("chromium"),
            "chromium_sandbox": False,
        },
        **COMMON,
    )


async def main():
    logging.disable()
    with Path(output).open("w") as file:
        crawler = (make_playwright_crawler if pages else make_parsel_crawler)(
            lambda row: print(json.dumps(row), file=file)
        )
        await crawler.run([seed])


asyncio.run(main())
