"""Sitemaps in the formats and charsets that real sites serve."""

import gzip

import pytest

from weightcrawl.extract.sitemaps import read_sitemap


def build_urlset(*entries):
    namespaces = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:xhtml="x"'
    return f"<urlset {namespaces}>{''.join(f'<url>{entry}</url>' for entry in entries)}</urlset>"


SINGLE_URL_SITEMAP = build_urlset("<loc>http://a.test/1</loc>")


@pytest.mark.parametrize(
    ("body", "expected_paths"),
    [
        (build_urlset("<loc>/1?a=1&b=2</loc>", "<loc>/2?a&amp;b</loc>"), ["1?a=1&b=2", "2?a&b"]),
        (build_urlset("<loc><![CDATA[/1?a&b]]></loc>"), ["1?a&b"]),
        (build_urlset('<xhtml:link rel="alternate" href="/de"/><loc>/1</loc>'), ["1"]),
        ('<feed><entry><link rel="replies" href="/c"/><link href="/1"/></entry></feed>', ["1"]),
        (f"<br><b>Notice</b>: in a.php<br>\n<?xml version='1.0'?>{SINGLE_URL_SITEMAP}", ["1"]),
        (f'<?xml version="1.0" encoding="UTF-16"?>{SINGLE_URL_SITEMAP}'.encode("utf-16"), ["1"]),
        (SINGLE_URL_SITEMAP.encode("utf-16-be"), ["1"]),
        ("http://a.test/1\r\nhttp://a.test/2".encode("utf-16"), ["1", "2"]),
        (
            f'<?xml version="1.0" encoding="gb2312"?>{build_urlset("<loc>/中文</loc>")}'.encode(
                "gbk"
            ),
            ["%E4%B8%AD%E6%96%87"],
        ),
        (gzip.compress(SINGLE_URL_SITEMAP.encode(), mtime=0), ["1"]),
        (build_urlset("<loc>/1</loc>", "<loc>/23456</loc>")[:-24], ["1"]),
        (f"<!-- a <feed> is at /feed -->{SINGLE_URL_SITEMAP}", ["1"]),
        ("<rss><channel><item><guid>http://a.test/1</guid></item></channel></rss>", ["1"]),
        (build_urlset(), []),
    ],
)
def test_sitemap_variants_yield_their_urls(body, expected_paths):
    sitemap = read_sitemap(
        body if isinstance(body, bytes) else body.encode(), "http://a.test/s.xml"
    )
    assert sitemap.pages == [f"http://a.test/{path}" for path in expected_paths]


@pytest.mark.parametrize(
    "body", [b"", b"<html>Not found", gzip.compress(SINGLE_URL_SITEMAP.encode(), mtime=0)[:40]]
)
def test_invalid_sitemap_raises_value_error(body):
    with pytest.raises(ValueError):
        read_sitemap(body, "http://a.test/sitemap.xml")
