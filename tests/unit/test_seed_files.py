"""Reading seed lists from text files and spreadsheets."""

from io import BytesIO

import openpyxl
import pytest

from weightcrawl import UserError
from weightcrawl.seeds.files import read_file


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.csv", "url,Tag,tag,tag_2\nhttp://127.0.0.1/,a,b,c\n"),
        ("list.jsonl", '{"url": "http://127.0.0.1/", "Tag": "a", "tag": "b", "tag_2": "c"}'),
    ],
)
def test_colliding_label_names_keep_their_values(tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    expected = {"tag": "a", "tag_3": "b", "tag_2": "c"}
    assert list(read_file(path, None)) == [("http://127.0.0.1/", expected)]


def build_spreadsheet(*rows):
    workbook, file = openpyxl.Workbook(), BytesIO()
    for row in rows:
        workbook.active.append(row)
    workbook.save(file)
    return file.getvalue()


SEED_FILES = {
    "clean.csv": b"userid,url\n1,a.test/x\n2,http://b.test/\n",
    "excel.CSV": b"\xef\xbb\xbfUserID;URL\r\n1;a.test/x\r\n;\r\n\r\n2;http://b.test/\r\n",
    "titled.csv": b"Visits in May,\n\n userid , U \n1, a.test/x \n2,http://b.test/",
    "swapped.tsv": b"Address\tuserid\na.test/x\t1\nhttp://b.test/\t2\n",
    "lines.jsonl": b'{"userid":"1","URL":"a.test/x"}\n\n{"url":"http://b.test/","userid":"2"}',
    "array.json": b'[{"userid": "1",\n "url": "a.test/x"},\n{"url":"http://b.test/","userid":"2"}]',
    "book.xlsx": build_spreadsheet(
        ["Visits"], [], ["UserID", "网址"], [1, "a.test/x"], [2, "http://b.test/"]
    ),
}


@pytest.mark.parametrize("name", SEED_FILES)
def test_all_file_formats_give_the_same_entries(tmp_path, name):
    (tmp_path / name).write_bytes(SEED_FILES[name])
    expected = [("a.test/x", {"userid": "1"}), ("http://b.test/", {"userid": "2"})]
    assert list(read_file(tmp_path / name, None)) == expected


def test_comma_in_url_is_not_a_delimiter(tmp_path):
    urls = ["http://a.test/1,2", "http://b.test/3,4"]
    (tmp_path / "list.txt").write_text("\n".join(["# mine", *urls]))
    assert list(read_file(tmp_path / "list.txt", None)) == [(url, {}) for url in urls]


def test_ambiguous_url_column_error_lists_the_choices(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("from,to\nhttp://a.test/,http://b.test/\n")
    with pytest.raises(UserError, match="-a column='from' or -a column='to'"):
        list(read_file(path, None))
    assert list(read_file(path, "TO")) == [("http://b.test/", {"from": "http://a.test/"})]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("网址\n".encode("gbk"), "not UTF-8"), (b'url,n\na.test,"x\nb.test,y', "never")],
)
def test_malformed_file_error_names_the_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        list(read_file(tmp_path / "list.csv", None))
