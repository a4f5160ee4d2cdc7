"""Decompress bodies. Scrapy's own middleware accepts a truncated stream as a complete body."""

import sys
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DecompressionError, NotConfigured, ResponseDataLossError
from scrapy.http import Response

from weightcrawl.download import compression, responses
from weightcrawl.download.budget import SMALL_BODY_BYTES
from weightcrawl.download.network import get_network
from weightcrawl.download.settings import is_set_by_user
from weightcrawl.scrapy_utils.exceptions import BodyTooLargeError
from weightcrawl.scrapy_utils.meta_keys import MAX_BODY_BYTES

ACCEPT_ENCODING = b"gzip, deflate, br, zstd"
_DEFAULT_MAX_ENCODINGS = 3  # Scrapy's default of 1 loses pages that a proxy has compressed again


class CompressionMiddleware:
    """Requests compressed bodies, and decompresses them within the size limit and body budget."""

    def __init__(self, crawler: Crawler) -> None:
        self._body_budget = get_network(crawler).body_budget
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        self._warn_size = crawler.settings.getint("DOWNLOAD_WARNSIZE")
        self._max_encodings = _DEFAULT_MAX_ENCODINGS
        if is_set_by_user(crawler.settings, "COMPRESSION_MAX_ENCODINGS"):
            self._max_encodings = crawler.settings.getint("COMPRESSION_MAX_ENCODINGS")
        self._fail_on_dataloss = crawler.settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Create the middleware for `crawler`. Raise NotConfigured if compression is disabled."""
        if not crawler.settings.getbool("COMPRESSION_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        """Give `request` a default Accept-Encoding header."""
        request.headers.setdefault(b"Accept-Encoding", ACCEPT_ENCODING)

    async def process_response(self, request: Request, response: Response) -> Response:
        """Return `response` with its body decompressed, and without Content-Encoding.

        Raise BodyTooLargeError if the body exceeds the limit of `request`. For a 2xx response,
        raise DecompressionError if it is corrupt, and ResponseDataLossError if it is truncated.
        """
        if not (response.body and (header_values := response.headers.getlist(b"Content-Encoding"))):
            return response
        body = response.body
        flags = list(response.flags)
        # Browsers ignore unknown encodings, such as "utf-8" or "none".
        names = map(bytes.strip, b",".join(header_values).lower().split(b","))
        encodings = [name for name in names if name in compression.DECODERS]
        try:
            if len(encodings) > self._max_encodings:
                raise ValueError(
                    f"Content-Encoding lists {len(encodings)} encodings; "
                    f"COMPRESSION_MAX_ENCODINGS is {self._max_encodings}"
                )
            for encoding in reversed(encodings):
                if body:
                    body = await self._decompress_body(body, encoding, request, response, flags)
        except compression.DECOMPRESSION_ERRORS as error:
            if 200 <= response.status < 300:
                raise DecompressionError(f"{b', '.join(encodings).decode()}: {error}") from None
            body = b""  # only the status of a redirect or an error is needed
        responses.warn_if_large(request, len(body), self._warn_size)
        del response.headers[b"Content-Encoding"]
        attributes = {name: getattr(response, name) for name in Response.attributes}
        attributes.update(body=body, flags=flags)
        return responses.make_response(**attributes)

    async def _decompress_body(
        self,
        compressed: bytes,
        encoding: bytes,
        request: Request,
        response: Response,
        flags: list[str],
    ) -> bytes:
        """Remove one `encoding` from `compressed`. Append to `flags` if truncation is tolerated."""
        meta = request.meta
        decode = compression.DECODERS[encoding]
        if MAX_BODY_BYTES in meta:
            body, is_finished = decode(compressed, meta[MAX_BODY_BYTES])
            if len(body) >= meta[MAX_BODY_BYTES]:
                return body
        else:
            body, is_finished = decode(compressed, SMALL_BODY_BYTES)
            max_size = meta.get("download_maxsize", self._max_size) or sys.maxsize - 1
            if not is_finished:
                del body  # free it, since hundreds of requests may be waiting
                await self._body_budget.wait_for_capacity(request)
                body, is_finished = decode(compressed, max_size + 1)
                self._body_budget.reserve_bytes(request, min(len(body), max_size))
            if len(body) > max_size:
                raise BodyTooLargeError(max_size)
        # Without framing, a stream that ends with a flush may have lost its connection there.
        has_framing = any(
            header in response.headers for header in (b"Content-Length", b"Transfer-Encoding")
        )
        is_complete = is_finished or (has_framing and compression.ends_with_flush(compressed))
        if not is_complete and responses.is_complete(response) and 200 <= response.status < 300:
            if meta.get("download_fail_on_dataloss", self._fail_on_dataloss):
                raise ResponseDataLossError("the compressed body is truncated")
            flags.append(responses.DATALOSS_FLAG)
        return body
