"""Parse robots.txt files and sitemaps (XML, feeds or URL lists, optionally gzipped) for URLs."""

import logging
import re
import zlib
from io import BytesIO
from typing import Any, NamedTuple

from weightcrawl.urls.canonical import BaseUrl, get_path
from weightcrawl.utils.redact import redact_credentials

logger = logging.getLogger(__name__)

MAX_BYTES = 50 * 1024 * 1024  # the sitemap protocol's own limit
_MAX_GZIP_MEMBERS = 100_000  # twice the protocol's entry limit; empty members cost time too
_GZIP_BLOCK_BYTES = 4096  # of input for each zlib call, which then returns about 4 MiB at most
_GZIP_MAGIC = b"\x1f\x8b"

_ROBOTS_LINE = re.compile(r"^[ \t]*site-?maps?[ \t]*:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)
_AGENT_LINE = re.compile(r"^[ \t]*user-agent[ \t]*:", re.IGNORECASE | re.MULTILINE)
_PLAIN_LINE = re.compile(r"^[ \t\ufeff]*(https?://\S+)", re.IGNORECASE | re.MULTILINE)
_COMMENT_OR_ROOT = re.compile(
    r"(?s:<!--.*?(?:-->|\Z))|<((?:\w{1,20}:)?(?:urlset|sitemapindex|rss|feed|RDF))(?:\s[^<>]*)?>"
)
_XML_DECLARATION = re.compile(r"<\?xml\s[^<>]*>")
_CDATA_OR_BARE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.DOTALL
)


class SitemapUrls(NamedTuple):
    """The URLs of further `sitemaps`, and of `pages`, in document order."""

    sitemaps: list[str]
    pages: list[str]


def read_sitemap(body: bytes, url: str) -> SitemapUrls:
    """Return the URLs that `body`, the response for `url`, lists.

    A truncated `body` gives its complete entries, and logs a warning. Raises ValueError if `body`
    is not a sitemap, is corrupt, exceeds `MAX_BYTES`, or ends before its first complete entry.
    """
    body, is_truncated = _decompress_gzip(body) if body.startswith(_GZIP_MAGIC) else (body, False)
    if len(body) > MAX_BYTES:
        raise ValueError("the decompressed sitemap exceeds the maximum of 50 MiB")
    text, charset = _decode_body(body, url)
    is_robots = get_path(url).endswith("/robots.txt")
    roots = (match for match in _COMMENT_OR_ROOT.finditer(text) if match[1])
    if not is_robots and (root := next(roots, None)):  # PHP may print notices in front of it
        urls = _read_xml(text[root.start() :])
        is_truncated |= not (root[0].endswith("/>") or re.search(rf"</{root[1]}\s*>", text))
    else:
        complete_lines = text[: text.rfind("\n") + 1] if is_truncated else text
        urls = _read_lines(complete_lines, is_robots=is_robots)
    if is_truncated:
        if not any(urls):
            raise ValueError("it is truncated before its first complete entry")
        entry_count = sum(map(len, urls))
        logger.warning(
            "Sitemap %s is truncated after %d entries.", redact_credentials(url), entry_count
        )
    resolve = BaseUrl(url, charset).resolve_href
    return SitemapUrls(*(list(filter(None, map(resolve, hrefs))) for hrefs in urls))


def _decompress_gzip(body: bytes) -> tuple[bytes, bool]:
    """Return the data of all gzip members (RFC 1952, 2.2), and whether the last is truncated.

    Decompression stops as soon as the data exceeds `MAX_BYTES`.
    """
    data = bytearray()
    position = 0
    for _ in range(_MAX_GZIP_MEMBERS):
        stream = zlib.decompressobj(wbits=31)
        while not stream.eof:
            block = body[position : position + _GZIP_BLOCK_BYTES]
            if not block or len(data) > MAX_BYTES:
                return bytes(data), True
            try:
                data += stream.decompress(block)
            except zlib.error as error:
                raise ValueError(f"gzip decompression failed: {error}") from None
            position += len(block) - len(stream.unused_data)
        if not body.startswith(_GZIP_MAGIC, position):  # gzip(1) ignores trailing bytes too
            return bytes(data), body[position:] == _GZIP_MAGIC[:1]
    raise ValueError(f"it has more than {_MAX_GZIP_MEMBERS:,} gzip members")


def _decode_body(body: bytes, url: str) -> tuple[str, str]:
    """Return the text of `body`, and the name of its charset."""
    from weightcrawl.extract.charset import choose_charset

    utf16_labels = {b"<\0": "charset=utf-16le", b"\0<": "charset=utf-16be"}
    charset = choose_charset(body, utf16_labels.get(body[:2], ""), url)
    return charset.decode(body).replace("\r", "\n"), charset.name


def _read_lines(text: str, *, is_robots: bool) -> SitemapUrls:
    """Read a robots.txt file, which may have been redirected to any name, or a list of URLs."""
    if (sitemap_urls := _ROBOTS_LINE.findall(text)) or is_robots or _AGENT_LINE.search(text):
        return SitemapUrls(sitemap_urls or ["/sitemap.xml"], [])
    if not text.lstrip().startswith("<") and (lines := _PLAIN_LINE.findall(text)):
        return SitemapUrls([], lines)
    raise ValueError("it is not a sitemap, a feed or a list of URLs")


def _read_xml(text: str) -> SitemapUrls:
    """Read the entries of one XML document, or of several concatenated ones."""
    from lxml import etree

    # A recovering parser would close a truncated URL as if it were complete, so stop at an end tag.
    end_tag_start = text.rfind("</", 0, text.rfind(">"))
    end_tag_end = text.index(">", end_tag_start) + 1 if end_tag_start >= 0 else 0
    text = text[: max(end_tag_end, text.rfind("/>") + len("/>"))]
    # It would also drop a bare "&b" from a URL, and every "&amp;" after it.
    xml = _CDATA_OR_BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", text)
    documents = f"<documents>{_XML_DECLARATION.sub('', xml)}</documents>"
    urls = SitemapUrls([], [])
    entries = ("{*}url", "{*}sitemap", "{*}item", "{*}entry")
    for _, entry in etree.iterparse(
        BytesIO(documents.encode()), tag=entries, recover=True, resolve_entities=False
    ):
        if href := _get_entry_url(entry):
            is_index = entry.tag.endswith("sitemap")
            (urls.sitemaps if is_index else urls.pages).append(href)
        entry.clear()
    return urls


def _get_entry_url(entry: Any) -> str | None:
    """Return the URL of `entry` itself, not that of a translation, enclosure or comments."""
    candidates = [loc.text for loc in entry.iterchildren("{*}loc")] or [
        link.get("href") or link.text
        for link in entry.iterchildren("{*}link")
        if link.get("rel", "alternate") == "alternate"
    ]
    guids = entry.iterchildren("guid")  # in RSS, a guid is the URL unless isPermaLink is false
    candidates += [guid.text for guid in guids if guid.get("isPermaLink") != "false"]
    return next((text.strip() for text in candidates if text and text.strip()), None)
