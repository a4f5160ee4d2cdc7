"""Metadata in a crawl, and from generated JSON-LD."""

from datetime import datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.content_pages import CHINESE_PROSE, PROSE, make_json_ld, read_html
from tests.support.site import MockResponse, make_links


def test_open_graph_json_ld_and_headers_fill_empty_fields(site, project):
    site["/"] = make_links("graph", "data", "headers")
    site["/graph"] = (
        '<meta property=og:title content="Green tea"><meta property=og:description content=Fresh>'
        f"<meta property=article:tag content=a><meta property=article:tag content=b>{PROSE}"
    )
    properties = {"headline": "Oolong", "description": "Rolled", "keywords": ["c", "d"]}
    site["/data"] = make_json_ld({"@type": "NewsArticle"} | properties) + CHINESE_PROSE
    headers = {"Link": '</other>; rel=next, </tea>; rel="canonical"', "Content-Language": "de"}
    site["/headers"] = MockResponse("<p>Tee", headers=headers)
    records = project.crawl(site)
    fields = ("title", "description", "keywords", "language")
    assert [records["/graph"][name] for name in fields] == ["Green tea", "Fresh", "a, b", "en"]
    assert [records["/data"][name] for name in fields] == ["Oolong", "Rolled", "c, d", "zh"]
    assert records["/headers"].items() >= {"canonical": f"{site.url}tea", "language": "de"}.items()


KEYS = st.sampled_from(["@graph", "@id", "@value", "author", "name", "headline", "datePublished"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=9) | st.just("2019-02-30"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_arbitrary_json_ld_yields_strings_or_none(node):
    record = read_html(make_json_ld(node | {"@type": "Article"}) + PROSE, markdown=False)
    assert all(isinstance(record[name], str | None) for name in ("headline", "author"))
    assert record["published"] is None or datetime.fromisoformat(record["published"])
