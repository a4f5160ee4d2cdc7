"""Files other than HTML: their types, text, structure and properties."""

import pytest

from tests.support.documents import build_locked_pdf, build_pdf, draw_text, read_office_file
from weightcrawl import read_page
from weightcrawl.extract import media
from weightcrawl.extract.documents import Unreadable

DOWNLOAD = "application/octet-stream"
DOCX = media.OFFICE_TYPES_BY_EXTENSION["docx"]
OFFICE_FILES = [
    *(f"tea.{extension}" for extension in ("doc", "docx", "odt", "rtf")),
    *(f"prices.{extension}" for extension in ("xls", "xlsx", "ods")),
    *(f"talk.{extension}" for extension in ("ppt", "pptx", "odp")),
]
PROSE = (
    "Water that has just boiled scalds the leaves of any green tea, so the temper-",
    "ature matters more than the pot does. A well-known rule, and one as well-",
    "known in Hangzhou as in London, is to wait until the steam has thinned out",
    "before pouring.",
)
JOINED_PROSE = (
    "Water that has just boiled scalds the leaves of any green tea, so the temperature matters"
    " more than the pot does. A well-known rule, and one as well-known in Hangzhou as in London,"
    " is to wait until the steam has thinned out before pouring."
)


def read_record(body, content_type=DOWNLOAD, path="down.jsp?id=4", **options):
    url = f"http://example.org/{path}"
    return read_page(body, url, content_type=content_type, markdown=True, **options)


def test_pdf_has_headings_joined_paragraphs_lists_and_code():
    record = read_record(
        build_pdf(
            draw_text(760, "Brewing green tea", size=20)
            + draw_text(720, *PROSE)
            + draw_text(650, "What you need", font="Bold")
            + draw_text(630, "- A glass", "- Three grams of leaves")
            + draw_text(590, "while hot:", font="Code")
            + draw_text(578, "wait()", font="Code", x=94)
            + draw_text(550, "Tea Board", "4 Lake Road"),
            Title="Microsoft Word - draft3.doc",
            Author="Tea Board",
            CreationDate="D:20190305083000+08'00'",
            ModDate="D:20200102",
        )
    )
    assert record["markdown"] == (
        f"# Brewing green tea\n\n{JOINED_PROSE}\n\n## What you need\n\n"
        "- A glass\n- Three grams of leaves"
        "\n\n```\nwhile hot:\n    wait()\n```\n\nTea Board\n\n4 Lake Road"
    )
    assert JOINED_PROSE in record["text"]
    assert record["title"] == record["headline"] == "Brewing green tea"
    assert record["buckets"]["heading"] == "Brewing green tea\nWhat you need"
    assert record["author"] == "Tea Board"
    assert (record["published"], record["modified"]) == ("2019-03-05T08:30:00+08:00", "2020-01-02")


def test_chinese_lines_are_joined_and_paragraphs_are_not():
    first = "西湖龙井是中国十大名茶之一，产于浙江省杭州市西湖龙井村周围的群山，并因此得名至今。"
    second = "清明前采制的龙井茶简称明前龙井，品质最好。"
    page = (
        draw_text(760, "一、产地")
        + draw_text(748, first[:13], x=92)
        + draw_text(736, first[13:28], first[28:])
        + draw_text(712, second[:13], x=92)
        + draw_text(700, second[13:])
    )
    assert read_record(build_pdf(page))["markdown"] == f"# 一、产地\n\n{first}\n\n{second}"


def test_paragraph_continues_across_footnotes_and_running_headers():
    def draw_page(number, *pieces):
        footer = draw_text(40, f"- {number} -", x=290)
        return draw_text(800, "Tea Board yearbook") + "".join(pieces) + footer

    record = read_record(
        build_pdf(
            draw_page(1, draw_text(200, *PROSE[:3]), draw_text(100, "1 See the index.", size=7)),
            draw_page(2, draw_text(760, PROSE[3]), draw_text(730, "The end.")),
        )
    )
    assert record["markdown"] == f"{JOINED_PROSE}\n\n1 See the index.\n\nThe end."
    assert record["text"].count("Tea Board yearbook") == 1


def test_paragraph_continues_in_next_column():
    left, right = ("The first column is narrow and", "its sentence runs on into the"), "second one."
    record = read_record(build_pdf(draw_text(700, *left) + draw_text(700, right, x=320)))
    assert record["text"] == " ".join([*left, right])


def test_pdf_link_annotations_become_links():
    link = "/Annots [<</Subtype /Link /Rect [0 0 9 9] /A <</S /URI /URI (http://example.org/a)>>>>]"
    record = read_record(build_pdf(draw_text(700, "See this."), page_entries=link))
    assert [link["url"] for link in record["links"]] == ["http://example.org/a"]


@pytest.mark.parametrize(
    ("declared_title", "title"),
    [
        ("Yearbook of 2019", "Yearbook of 2019"),
        ("Documents of the tea trade", "Documents of the tea trade"),
        *(
            (placeholder, "Brewing")
            for placeholder in ("", "Untitled-1", "draft.docx", "无标题", "Slide 1")
        ),
    ],
)
def test_placeholder_title_falls_back_to_heading(declared_title, title):
    page = draw_text(760, "Brewing", size=20) + draw_text(720, *PROSE)
    record = read_record(
        build_pdf(
            page, Title=declared_title, Author="Administrator", CreationDate="D:19700101000000Z"
        )
    )
    assert (record["title"], record["author"], record["published"]) == (title, None, None)


@pytest.mark.parametrize("extension", ["doc", "docx", "odt", "rtf"])
def test_word_file_has_structure_links_and_properties(extension):
    record = read_record(read_office_file(f"tea.{extension}"))
    assert record["content_type"] == media.OFFICE_TYPES_BY_EXTENSION[extension]
    assert record["title"] == "龙井茶种植指南"
    assert record["buckets"]["heading"] == "龙井茶种植指南\nBrewing"
    assert "for a*b and <tags>." in record["text"]
    for fragment in ("## Brewing\n", "**just boiled**", "- Warm the glass\n", "| Green | 80 |"):
        assert fragment in record["markdown"]
    assert record["links"] == [{"url": "https://example.org/brew.html", "text": "the brewing page"}]
    if extension != "rtf":
        assert (record["author"], record["published"][:16]) == ("茶叶协会", "2019-03-05T08:30")


@pytest.mark.parametrize("extension", ["xls", "xlsx", "ods"])
def test_workbook_sheets_become_tables(extension):
    record = read_record(read_office_file(f"prices.{extension}"))
    assert record["content_type"] == media.OFFICE_TYPES_BY_EXTENSION[extension]
    assert record["buckets"]["heading"] == "价格\nStock"
    assert "| 龙井 | 12.5 | 2019-03-05 |" in record["markdown"]
    assert "Oolong" in record["text"]


@pytest.mark.parametrize("extension", ["ppt", "pptx", "odp"])
def test_presentation_has_slide_titles_and_text(extension):
    record = read_record(read_office_file(f"talk.{extension}"))
    assert record["content_type"] == media.OFFICE_TYPES_BY_EXTENSION[extension]
    assert record["title"] == "茶的历史"
    assert record["text"] == "茶的历史\nTea reached Europe by sea\nTrade\nClippers raced to London"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("content_type", ["text/markdown", "text/plain", DOWNLOAD])
def test_markdown_file_is_unchanged(content_type, newline):
    source = "---\ndate: 2019-03-05\n---\n# Tea\n\n- a\n    - [b](b.md)\n\n```\n  # code\n```\n"
    record = read_record(source.replace("\n", newline).encode(), content_type, "README.md")
    assert record["markdown"] == record["text"] == source
    assert record["title"] == record["buckets"]["heading"] == "Tea"
    assert record["published"] == "2019-03-05"
    assert record["links"] == [{"url": "http://example.org/b.md", "text": "b"}]


@pytest.mark.parametrize(
    ("body", "path", "reason"),
    [
        (build_locked_pdf(), "a.pdf", "locked_document"),
        (read_office_file("locked.docx"), "get", "locked_document"),
        (build_pdf("0 0 9 9 re f"), "a.pdf", "no_text"),
        (b"%PDF-1.4 and no more", "a.pdf", "broken_document"),
        (b"", "a.pdf", "broken_document"),
        (read_office_file("tea.docx")[:3000], "a.docx", "broken_document"),
        (read_office_file("tea.doc")[:3000], "a.doc", "broken_document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_raises_with_reason(body, path, reason):
    with pytest.raises(Unreadable) as raised:
        read_record(body, path=path)
    assert raised.value.reason == reason


@pytest.mark.parametrize(
    ("content_type", "path", "disposition", "body", "expected"),
    [
        (DOWNLOAD, "down.jsp?id=4", "", b"%PDF-1.4", media.PDF),
        (DOWNLOAD, "down.jsp?id=4", "", b"\xef\xbb\xbf\r\n<!DOCTYPE html><p>", media.HTML),
        (DOWNLOAD, "down.jsp?id=4", "", "<html>茶".encode("utf-16"), media.HTML),
        (DOWNLOAD, "down.jsp?id=4", "", b"a,b\n1,<2\n", media.UNKNOWN),
        (DOWNLOAD, "down.jsp?id=4", 'attachment; filename="a.TXT"', b"tea", media.TEXT),
        (DOWNLOAD, "get", "attachment; filename*=UTF-8''%E8%8C%B6.md", b"# tea", media.MARKDOWN),
        (DOWNLOAD, "setup", "", media.OLE_SIGNATURE + bytes(600), media.UNKNOWN),
        ("application/x-pdf", "a", "", b"%PDF-1.4", media.PDF),
        ("application/x-msdownload;charset=GBK", "a.do", "", b"\r\n%PDF-1.4", media.PDF),
        ("text/html charset=utf-8", "a", "", b"tea", media.HTML),
        ('"TEXT/HTML", text/html', "a", "", b"tea", media.HTML),
        ("text/html", "a.php", "", b"%PDF-1.4", media.PDF),
        ("text/html", "a.pdf", "", b"<p>A file starts with %PDF-1.4", media.HTML),
        ("application/vnd.ms-excel", "a.xls", "", b"<table><tr><td>1", media.HTML),
        ("application/msword", "a", "", read_office_file("tea.docx"), DOCX),
        ("application/zip", "a.docx", "", read_office_file("tea.docx"), DOCX),
        ("application/zip", "a.zip", "", b"PK\x03\x04", "application/zip"),
        ("", "a", "", b"tea", media.TEXT),
        ("", "a", "", b"\x89PNG\r\n\x1a\n\0\0", media.UNKNOWN),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_media_type_is_detected_from_headers_url_and_body(
    content_type, path, disposition, body, expected
):
    assert media.get_media_type(content_type, f"http://a/{path}", body, disposition) == expected


def test_sniffing_distinguishes_documents_from_other_downloads():
    for name in OFFICE_FILES:
        assert (
            media.sniff_type(read_office_file(name)[: media.SNIFF_BYTES], DOWNLOAD)
            in media.OFFICE_TYPES
        )
    for start in (b"PK\x03\x04" + bytes(26) + b"photo.jpg", b"MZ\x90\0", b"a,b\n1,2\n"):
        assert media.sniff_type(start, DOWNLOAD) == media.UNKNOWN


def test_corrupt_pdf_page_loses_only_its_own_text():
    body = build_pdf(
        *(draw_text(400, line) for line in ("Green tea.", "Black coffee.", "Cold water."))
    )
    body = body.replace(b"6 0 R 8 0 R]", b"0 0 R 8 0 R]")
    assert read_record(body)["text"].split() == ["Green", "tea.", "Cold", "water."]
    with pytest.raises(Unreadable, match="broken_document: page 1 is damaged"):
        read_record(body.replace(b"[4 0 R", b"[0 0 R"))
