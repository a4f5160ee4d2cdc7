"""A request's URL before a user's middleware changed it."""

import re

from scrapy import Request

from weightcrawl.scrapy_utils.meta_keys import ORIGINAL_URL


def get_original_url(request: Request) -> str:
    """Return the URL that `request` had before the user's middlewares, which keys its response."""
    url: str = request.meta.get(ORIGINAL_URL, [request.url])[0]
    return url


def remove_added_parameters(data: bytes, request: Request) -> bytes:
    """Remove from the URLs in `data` each query parameter that a middleware added to `request`."""
    if (url := get_original_url(request)) == request.url:
        return data
    for parameter in _split_query(request.url) - _split_query(url):
        escaped = re.escape(parameter.encode())
        pattern = rb"(?<=[?&;])%b&(?:amp;)?|(?:[?&]|&amp;)%b(?![\w%%.~+=/&-])" % (escaped, escaped)
        data = re.sub(pattern, b"", data)
    return data


def _split_query(url: str) -> set[str]:
    return set(url.partition("#")[0].partition("?")[2].split("&")) - {""}
