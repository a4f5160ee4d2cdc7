"""crawlberg, an engine in Rust that also makes Markdown: SEED OUTPUT."""

import asyncio
import json
import sys
from pathlib import Path

from crawlberg import BrowserConfig, CrawlConfig, SsrfPolicy, crawl, create_engine

seed, output = sys.argv[1:]
config = CrawlConfig(
    max_concurrent=16,
    rate_limit_ms=0,
    stay_on_domain=True,
    download_documents=False,
    max_depth=100,
    max_pages=100_000,
    browser=BrowserConfig(mode="never"),
    ssrf=SsrfPolicy(deny_private=False),  # the sites are on loopback
    ssrf_deny_private_explicit=False,
)


async def main():
    result = await crawl(create_engine(config), seed)
    with Path(output).open("w") as file:
        for page in result.pages:
            if page.status_code == 200:
                markdown = page.markdown and page.markdown.content
                print(json.dumps({"url": page.url, "markdown": markdown}), file=file)


asyncio.run(main())
