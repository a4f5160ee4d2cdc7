"""Charset correction in a crawl."""

import gzip

import pytest

from tests.support.site import MockResponse, make_links

CHINESE = "这是一个很旧的网站，里面有许多关于茶叶的文章。我们欢迎各位朋友前来参观。"
GBK_PAGE = '<meta charset="gbk"><title>旧站目录</title><p>旧站目录'.encode("gbk")
CASES = [
    ("utf-8", GBK_PAGE, "旧站目录"),
    ("iso-8859-1", GBK_PAGE, "旧站目录"),
    ("", f'<meta charset="gb2312">{CHINESE}'.encode(), CHINESE),
    ("gb2312", "<p>喆与镕".encode("gbk") + b"\x80", "喆与镕€"),
    ("", f"<script>{'let a = 1;' * 2000}</script><p>{CHINESE}".encode("gbk"), CHINESE),
    ("utf-8", f"<p>{CHINESE}".encode() + b"\xff!", f"{CHINESE}\ufffd!"),
    ("", f"<p>{CHINESE}".encode()[:-1], f"{CHINESE[:-1]}\ufffd"),
    ("iso-8859-1", "<p>café “crème”".encode("cp1252"), "café “crème”"),
    ("gbk", f"<p>{CHINESE}".encode("utf-16"), CHINESE),
    ("", b"<p>cut<meta", "cut"),
]


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_crawl_corrects_wrong_charset_labels(site, project, headers):
    site["/"] = make_links(*range(len(CASES)))
    for index, (label, body, _) in enumerate(CASES):
        site[f"/{index}"] = MockResponse(
            gzip.compress(body) if headers else body, 200, f"text/html; charset={label}", headers
        )
    records = project.crawl(site)
    assert [records[f"/{n}"]["text"] for n in range(len(CASES))] == [case[2] for case in CASES]
    assert records["/0"]["title"] == "旧站目录"
    sources = [records[f"/{n}"]["charset_source"] for n in (0, 3, 4, 8)]
    assert sources == ["meta", "header", "detected", "bom"]
    assert "utf-8 → gbk" in project.run("report")


def test_shell_shows_corrected_response_and_record(site, project):
    site["/"] = MockResponse(GBK_PAGE, type="text/html; charset=utf-8")
    code = "response.css('title::text').get(), record(response)['buckets']['title']"
    assert project.run("shell", site.url, "-c", code).strip() == "('旧站目录', '旧站目录')"
    assert project.log == ""
    assert not (project.directory / "crawls").exists()


TRANSCODER = """
class ToUtf8:
    def process_response(self, request, response):
        named = {"encoding": "utf-8"} if response.url.endswith("named") else {}
        return response.replace(body=response.text.encode(), **named)
"""


def test_middleware_can_transcode_body_to_utf8(site, project):
    site.pages |= {
        "/": make_links("named", "silent"),
        "*": MockResponse(GBK_PAGE, type="text/html; charset=gbk"),
    }
    project.write("own.py", TRANSCODER)
    records = project.crawl(site, settings={"DOWNLOADER_MIDDLEWARES": '{"own.ToUtf8": 543}'})
    assert records["/named"]["title"] == records["/silent"]["title"] == "旧站目录"


def test_wrong_label_is_used_when_middleware_is_disabled(site, project):
    site["/"] = MockResponse(GBK_PAGE, type="text/html; charset=utf-8")
    middlewares = '{"weightcrawl.downloadermiddlewares.charset.CharsetMiddleware": null}'
    record = project.crawl(site, settings={"DOWNLOADER_MIDDLEWARES": middlewares})["/"]
    assert (record["charset"], record["charset_source"]) == ("utf-8", "header")
    assert "\ufffd" in record["title"]
