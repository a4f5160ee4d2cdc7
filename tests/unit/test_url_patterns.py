"""The features and patterns of a URL, and the soft 404 probes that are derived from it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weightcrawl.traps.probe_urls import build_probes
from weightcrawl.traps.url_patterns import ParsedUrl
from weightcrawl.urls.canonical import BaseUrl, get_origin

ORIGIN = "http://site.test"


def parse_path(path):
    return ParsedUrl(ORIGIN + path)


@pytest.mark.parametrize(
    ("attribute", "path", "expected"),
    [
        ("url_pattern", "/item/42", "/item/#"),
        ("url_pattern", "/blog/green-tea.html", "/blog/*.html"),
        ("url_pattern", "/docs/a/b/c", "/docs/*/**"),
        ("url_pattern", "/forum/show.php?t=5&f=2", "/forum/show.php?f&t"),
        ("url_pattern", "/shop?filter%5B3%5D=red", "/shop?filter[#]"),
        ("facet_pattern", "/shop/teas.json?a=1&b=2", "/shop/*?*&*"),
        ("facet_pattern", "/index.php?a=1&b=2", "/index.php?*&*"),
        ("site_pattern", "/any/path", "/**"),
        ("file_pattern", "/repo/raw/logo.PNG", "/repo/raw/*.png"),
        ("file_pattern", "/img/2024/a.jpg?w=80", "/img/*/*.jpg?w"),
        ("file_pattern", "/wiki/File:Tea.jpg", "/wiki/*:*.jpg"),
    ],
)
def test_pattern_generalizes_path_and_query(attribute, path, expected):
    assert getattr(parse_path(path), attribute) == ORIGIN + expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/about", set()),
        ("/item/42", {"is_numbered"}),
        ("/item/123456789", set()),
        ("/1/2/3/4", set()),
        ("/a?s=3f9a1c", {"has_token"}),
        ("/archive/2024/05", {"is_numbered", "is_dated"}),
        ("/archive/2024-05-17", {"is_numbered", "is_dated", "has_day"}),
        ("/cal?year=2024&day=3", {"is_numbered", "is_dated", "has_day"}),
    ],
)
def test_ids_tokens_and_dates_are_recognized(path, expected):
    features = ("is_numbered", "has_token", "is_dated", "has_day")
    assert {name for name in features if getattr(parse_path(path), name)} == expected


@pytest.mark.parametrize(
    ("path", "parent_path", "expected"),
    [
        ("/list?page=3", "/list?page=2", {"is_pagination_link_from"}),
        ("/list?tag=a&page=3", "/list?tag=a&page=2", {"is_pagination_link_from"}),
        ("/cal/2025/1", "/cal/2024/12", {"is_pagination_link_from"}),
        ("/shop?colour=red&size=s", "/shop?colour=red", {"is_facet_link_from"}),
        ("/shop?colour=red&size=s", "/other?colour=red", set()),
        ("/shop?category=3&id=51", "/shop?category=3", set()),
        ("/item?id=77", "/shop", {"is_item_link_from"}),
        ("/reply?id=77", "/post/77", set()),
    ],
)
def test_relation_to_parent_is_recognized(path, parent_path, expected):
    url, parent = map(parse_path, (path, parent_path))
    relations = ("is_pagination_link_from", "is_facet_link_from", "is_item_link_from")
    assert {name for name in relations if getattr(url, name)(parent)} == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [("/a/b/c", 0), ("/1/1/1/", 0), ("/a/b/a/b/", 2), ("/?x=1&x=1", 1), ("/in?to=%2Fin%253Fto", 1)],
)
def test_repeat_count_includes_directories_parameters_and_nested_urls(path, expected):
    assert parse_path(path).repeat_count == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/about", []),
        ("/show?id=9&lang=en", ["/show?id=987654321&lang=en"]),
        ("/news/2.html", ["/news/987654321.html"]),
        ("/item/5/tea", ["/item/987654321/UNKNOWN", "/item/5/UNKNOWN"]),
    ],
)
def test_probes_replace_each_identifying_part(path, expected):
    urls = [probe.url for probe in build_probes(parse_path(path))]
    paths = [
        url.removeprefix(ORIGIN).replace("no-such-page-weightcrawl", "UNKNOWN") for url in urls
    ]
    assert paths == ["/UNKNOWN", *expected]


@given(st.text("ab/.?&=%:-_ 0129茶"), st.text("ab/.?&=019"))
def test_any_url_has_valid_patterns_and_probes(href, parent_href):
    base = BaseUrl("http://site.test/a/")
    url, parent = (base.resolve_href(f"./{text}") for text in (href, parent_href))
    parsed = ParsedUrl(url)
    for pattern in (parsed.url_pattern, parsed.facet_pattern, parsed.file_pattern):
        assert pattern.startswith("http://site.test/")
        assert pattern.split() == [pattern]
    assert sorted(ParsedUrl(parsed.sort_parameters()).pairs) == sorted(parsed.pairs)
    if step := parsed.get_step_from(ParsedUrl(parent)):
        next_url = parsed.replace_number(step.number_index, step.number + 1)
        assert ParsedUrl(next_url).is_pagination_link_from(parsed)
    for probe in build_probes(parsed):
        assert get_origin(probe.url) == "http://site.test"
        assert probe.url != url
        assert not probe.is_sibling(url)
