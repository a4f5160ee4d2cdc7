"""Sitemaps that are truncated, concatenated, or compressed as several gzip members."""

import gzip
import zlib

import pytest

from weightcrawl.extract import sitemaps
from weightcrawl.extract.sitemaps import read_sitemap

URLS = [f"http://a.test/page-{number}00" for number in range(3)]
FORMATS = {
    "urlset": (
        '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{}</urlset>',
        "<url><loc>{}</loc><lastmod>2024-01-01</lastmod></url>",
        "</loc>",
    ),
    "prefixed": (
        '<s:urlset xmlns:s="s">{}</s:urlset>',
        "<s:url>\n<s:loc><![CDATA[{}]]></s:loc>\n</s:url>",
        "]]></s:loc>",
    ),
    "index": ("<sitemapindex>{}</sitemapindex>", "<sitemap><loc>{}</loc></sitemap>", "</loc>"),
    "rss": (
        "<rss><channel><title>茶</title>{}</channel></rss>",
        "<item><link>{}</link><description><![CDATA[<p>a</p>]]></description></item>",
        "</link>",
    ),
    "atom": (
        '<feed xmlns:feedburner="f">{}</feed>',
        '<entry><feedburner:a>b</feedburner:a><link href="{}"/></entry>',
        '"/>',
    ),
    "text": ("{}", "{}\n", "\n"),
}


def make_sitemap(name, urls=URLS):
    document, entry, _ = FORMATS[name]
    return document.format("".join(map(entry.format, urls))).encode()


def read_urls(body):
    listed = read_sitemap(body, "http://a.test/sitemap.xml")
    return listed.sitemaps + listed.pages


def compress_without_trailer(data):
    stream = zlib.compressobj(wbits=31)
    return stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize("name", FORMATS)
def test_truncation_at_any_byte_keeps_exactly_the_complete_entries(name):
    body, terminator = make_sitemap(name), FORMATS[name][2]
    for size in range(len(body) + 1):
        prefix = body[:size]
        expected = [url for url in URLS if f"{url}{terminator}".encode() in prefix]
        # Nothing marks the end of an uncompressed list, so its truncation is not detectable.
        for variant in [compress_without_trailer(prefix), *([] if name == "text" else [prefix])]:
            if expected:
                assert read_urls(variant) == expected, prefix
            else:
                with pytest.raises(ValueError):
                    read_urls(variant)


def test_truncation_inside_a_character_keeps_the_charset():
    body = make_sitemap("urlset", ["http://a.test/?q=茶", "http://a.test/?q=茶叶"])
    assert read_urls(body[: body.index("叶".encode()) + 1]) == ["http://a.test/?q=%E8%8C%B6"]


@pytest.mark.parametrize("name", FORMATS)
def test_every_gzip_member_is_read(name, caplog):
    body = make_sitemap(name)
    for size in range(len(body)):
        assert read_urls(gzip.compress(body[:size]) + gzip.compress(body[size:])) == URLS
    header = "\ufeff" if name == "text" else '\ufeff<?xml version="1.0"?>\n'
    documents = [gzip.compress(header.encode() + make_sitemap(name, [url])) for url in URLS]
    assert read_urls(b"".join(documents) + b"\0\0padding") == URLS
    assert not caplog.records


def test_truncation_is_logged(caplog):
    assert read_urls(make_sitemap("urlset").partition(b"c>http://a.test/page-2")[0]) == URLS[:2]
    assert "sitemap.xml is truncated after 2 entries" in caplog.text


def test_limits_apply_across_gzip_members(monkeypatch):
    member = gzip.compress(make_sitemap("text"))
    monkeypatch.setattr(sitemaps, "MAX_BYTES", 2 * len(make_sitemap("text")))
    assert read_urls(member * 2) == URLS * 2
    with pytest.raises(ValueError, match="50 MiB"):
        read_urls(member * 3)
    with pytest.raises(ValueError, match="gzip members"):
        read_urls(gzip.compress(b"") * 100_001)
