"""The downloader middlewares, as entries for Scrapy's DOWNLOADER_MIDDLEWARES."""

from collections.abc import Container

_OURS = "weightcrawl.downloadermiddlewares"
_STOCK = "scrapy.downloadermiddlewares"

# For every spider of a project.
PROJECT_MIDDLEWARES: dict[str, int | None] = {
    f"{_OURS}.redaction.LogRedactionMiddleware": 0,
    f"{_OURS}.charset.CharsetMiddleware": 585,  # it sees a body after decompression (590)
}

# For the weighted spider and the shell.
_CRAWL_MIDDLEWARES: dict[str, int | None] = {
    **PROJECT_MIDDLEWARES,
    f"{_OURS}.original_url.AddressMiddleware": 10,
    f"{_OURS}.robots.RobotsMiddleware": 100,
    f"{_OURS}.mirror.MirrorMiddleware": 575,
    f"{_OURS}.login.LoginMiddleware": 580,
    f"{_OURS}.compression.CompressionMiddleware": 590,
    f"{_OURS}.cookies.CookiesMiddleware": 700,
    f"{_OURS}.headers.HeadersMiddleware": 710,
    f"{_OURS}.httpproxy.HttpProxyMiddleware": 750,
    f"{_OURS}.warc.WarcMiddleware": 880,
    f"{_OURS}.replay.ReplayMiddleware": 890,
    f"{_OURS}.httpcache.HttpCacheMiddleware": 900,
    f"{_OURS}.ip_filter.GuardMiddleware": 990,
    # It would send secret headers to every host.
    f"{_STOCK}.defaultheaders.DefaultHeadersMiddleware": None,
    # The frontier keeps the scope and the retries, because it outlives the process.
    f"{_STOCK}.offsite.OffsiteMiddleware": None,
    f"{_STOCK}.retry.RetryMiddleware": None,
    # A meta refresh is a link of its page, and the download handler reads the timeout itself.
    f"{_STOCK}.redirect.MetaRefreshMiddleware": None,
    f"{_STOCK}.downloadtimeout.DownloadTimeoutMiddleware": None,
}

# Scrapy's middlewares, each with the one of ours that replaces it.
_SUBSTITUTES = {
    f"{_STOCK}.cookies.CookiesMiddleware": f"{_OURS}.cookies.CookiesMiddleware",
    f"{_STOCK}.httpcache.HttpCacheMiddleware": f"{_OURS}.httpcache.HttpCacheMiddleware",
    f"{_STOCK}.httpcompression.HttpCompressionMiddleware": (
        f"{_OURS}.compression.CompressionMiddleware"
    ),
    f"{_STOCK}.httpproxy.HttpProxyMiddleware": f"{_OURS}.httpproxy.HttpProxyMiddleware",
    f"{_STOCK}.robotstxt.RobotsTxtMiddleware": f"{_OURS}.robots.RobotsMiddleware",
}

# For DOWNLOAD_HANDLERS. Scrapy also opens file:, ftp:, s3: and data: URLs.
CRAWL_HANDLERS: dict[str, str | None] = {
    **dict.fromkeys(("http", "https"), "weightcrawl.download.handler.GuardedDownloadHandler"),
    **dict.fromkeys(("data", "file", "ftp", "ftps", "s3")),
}


def get_crawl_middlewares(user_middlewares: Container[object]) -> dict[str, int | None]:
    """Return our entries, without the substitute of any stock one in `user_middlewares`.

    A user who moves or disables one of Scrapy's middlewares has taken over its function.
    """
    disabled = [ours for stock, ours in _SUBSTITUTES.items() if stock in user_middlewares]
    return _CRAWL_MIDDLEWARES | dict.fromkeys([*_SUBSTITUTES, *disabled])
