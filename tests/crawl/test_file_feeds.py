"""File feeds, in real crawls."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
from datetime import datetime
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest

from tests.support.project import get_url_path, index_by_path, parse_json_lines
from tests.support.services import run_sql
from tests.support.site import MockResponse, make_links
from weightcrawl.store.serialization import zstd


@pytest.fixture(autouse=True)
def add_pages(site):
    site["/"] = '<title>旧站目录 ©</title><a href="sum">求和</a>'
    site["/sum"] = "<title>=1+1</title>"


def repeat_option(flag, *values):
    return [argument for value in values for argument in (flag, value)]


def read_feed(project, name):
    """Return the rows of the feed `name`, parsed by the standard library for its format."""
    data = (project.directory / name).read_bytes()
    codec = {"gz": gzip, "zst": zstd, "bz2": bz2, "xz": lzma}.get(name.split(".")[-1])
    data = codec.decompress(data) if codec else data
    extension = name.split(".")[1].lower()
    if extension == "parquet":
        return pq.read_table(io.BytesIO(data)).to_pylist()
    if extension == "xml":
        return [{field.tag: field.text for field in row} for row in ElementTree.fromstring(data)]
    if extension == "csv":
        return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    return json.loads(data) if extension == "json" else parse_json_lines(data.decode())


def read_url_paths(project, *names):
    return sorted(get_url_path(row["url"]) for name in names for row in read_feed(project, name))


def test_every_feed_holds_the_same_records(site, project):
    extensions = "json jsonl jsonl.gz jsonl.zst CSV csv.gz parquet sqlite".split()
    project.run(
        *project.build_command(
            *repeat_option("-O", *(f"p.{extension}" for extension in extensions)), seed=site.url
        )
    )
    records = project.read_records("p.jsonl")
    assert all(read_feed(project, f"p.{extension}") == records for extension in extensions[:4])
    assert all(
        "旧站目录" in project.read(f"p.{extension}") for extension in ("json", "jsonl", "CSV")
    )
    rows = read_feed(project, "p.CSV")
    assert rows == read_feed(project, "p.csv.gz")
    assert [row["title"] for row in rows] == ["旧站目录 ©", "'=1+1"]
    assert json.loads(rows[0]["buckets"]) == records[0]["buckets"]
    parquet_row = read_feed(project, "p.parquet")[0]
    assert list(parquet_row) == list(records[0])
    assert (parquet_row["depth"], parquet_row["links"]) == (0, records[0]["links"])
    assert parquet_row["changed_at"] == datetime.fromisoformat(records[0]["changed_at"])
    feed = f"sqlite:///{project.directory}/p.sqlite"
    assert run_sql(feed, "SELECT title, depth FROM pages ORDER BY 2")[1] == ("=1+1", 1)
    assert run_sql(feed, "SELECT * FROM links") == [(site.url, 1, f"{site.url}sum", "求和")]
    project.run("export", "-O", "again.jsonl")
    assert project.read_records("again.jsonl") == records


def test_append_keeps_rows_of_other_crawls_without_duplicates(site, new_site, project):
    other_site = new_site()
    other_site["/other"], site["/apart"] = "another site", "the same database"
    names = [
        f"all.{extension}" for extension in "json jsonl.gz jl.zst jl.xz csv.bz2 xml parquet".split()
    ]
    feeds = repeat_option("-o", *names, "all.sqlite")

    def crawl_and_check(seed, expected, **arguments):
        project.run(*project.build_command(*feeds, seed=seed, **arguments))
        assert [read_url_paths(project, name) for name in names] == [expected] * len(names)
        rows = run_sql(f"sqlite:///{project.directory}/all.sqlite", "SELECT url FROM pages")
        assert sorted(get_url_path(url) for (url,) in rows) == expected

    crawl_and_check(site.url, ["/", "/sum"])
    crawl_and_check(f"{other_site.url}other", ["/", "/other", "/sum"])
    crawl_and_check(f"{site.url}apart", ["/", "/apart", "/other", "/sum"])
    crawl_and_check(site.url, ["/", "/apart", "/other"], deny="sum")


def test_batched_and_compressed_feeds_have_each_page_once_after_each_run(site, project):
    site.add_page_tree(5)
    gzipped = {"format": "json", "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"]}
    feeds = {
        "b-%(batch_id)d.json": {"format": "json", "batch_item_count": 2},
        "p.json.gz": gzipped,
        "p.xml": {"format": "xml"},
    }
    all_paths = ["/", "/1", "/2", "/3", "/4"]
    for deny, expected in (("none", all_paths), ("none", all_paths), ("/4$", all_paths[:4])):
        project.run(
            *project.build_command("-s", f"FEEDS={json.dumps(feeds)}", seed=site.url, deny=deny)
        )
        batches = [path.name for path in project.directory.glob("b-*")]
        assert len(batches) == (len(expected) + 1) // 2
        assert read_url_paths(project, *batches) == read_url_paths(project, "p.json.gz") == expected
        assert read_url_paths(project, "p.xml") == expected


SHOP_MODULE = """
from dataclasses import dataclass
from weightcrawl import Parsed, Parser

@dataclass
class Offer:
    tags: list

class Prices(Parser):
    urls = "/"
    def parse(self, page):
        return Parsed(data={"price": 3})

class Offers:
    async def process_spider_output(self, response, result):
        async for output in result:
            yield output
        yield Offer(["hot", "new"])
"""


def test_encoding_item_classes_and_fields_options_apply(site, project):
    project.write("shop.py", SHOP_MODULE)
    records = {"item_classes": ["weightcrawl.items.PageItem"]}
    feeds = {
        "gbk.csv": {"format": "csv", "encoding": "gbk", **records},
        "gbk.json": {"format": "json", "encoding": "gbk", "indent": 2, **records},
        "offers.csv": {
            "format": "csv",
            "item_classes": ["shop.Offer"],
            "item_export_kwargs": {"join_multivalued": "|"},
        },
        "parts.jsonl": {"format": "jsonl", "fields": ["data.price", "data.nothing"], **records},
    }
    settings = repeat_option(
        "-s", f"FEEDS={json.dumps(feeds)}", 'SPIDER_MIDDLEWARES={"shop.Offers": 500}'
    )
    project.run(*project.build_command(*settings, seed=site.url, parsers="shop"))
    assert "旧站目录 &#169;" in (project.directory / "gbk.csv").read_text("gbk")
    assert json.loads((project.directory / "gbk.json").read_text("gbk"))[0]["title"] == "旧站目录 ©"
    assert [row["tags"] for row in read_feed(project, "offers.csv")] == ["hot|new"] * 2
    assert read_feed(project, "parts.jsonl") == [{"data.price": 3}] * 2
    assert re.search(r"No row has data.nothing. The rows have .*data.price", project.log)


def test_feed_is_uploaded_to_s3(site, new_site, project):
    bucket = new_site()
    bucket["*"] = ""
    keys = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test")
    settings = keys | {"AWS_ENDPOINT_URL": bucket.origin, "AWS_REGION_NAME": "us-east-1"}
    project.run(*project.build_command("-o", "s3://teas/p.jsonl", seed=site.url, settings=settings))
    [upload] = bucket.requests
    assert upload.path == "/teas/p.jsonl"
    assert list(index_by_path(parse_json_lines(upload.body.decode()))) == ["/", "/sum"]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("-O", "file/p.json"), 1, "Cannot write"),
        (("-o", "file:json"), 1, "Use -O to replace it"),
        (("-O", "p.docx"), 2, "Cannot tell the format"),
    ],
)
def test_unwritable_feed_fails_before_the_first_request(site, project, options, status, cause):
    project.write("file", "my notes")
    assert cause in project.run_failing(
        *project.build_command(*options, seed=site.url), status=status
    )
    assert (site.fetched_paths, project.read("file")) == ([], "my notes")


def test_a_failed_run_keeps_the_previous_feed(site, project):
    site["/"] = MockResponse(make_links("sum"), status=404)
    project.write("pages.jsonl", "previous")
    assert "http_404" in project.run_failing(*project.build_command(seed=site.url), status=1)
    assert project.read("pages.jsonl") == "previous"
