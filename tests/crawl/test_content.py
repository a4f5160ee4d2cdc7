"""Main content extraction in a crawl, and from generated markup."""

from hypothesis import given
from hypothesis import strategies as st

from tests.support.content_pages import (
    ARTICLE,
    ARTICLE_MARKDOWN,
    CHINESE,
    MENU,
    SENTENCES,
    parse_html,
    read_html,
)
from tests.support.site import MockResponse


def test_refresh_applies_new_selectors_to_unchanged_pages(site, project):
    page = MockResponse(f"<nav><ul>{MENU}</ul></nav>{ARTICLE}", headers={"ETag": '"1"'})
    site["/"] = lambda hit: MockResponse(status=304) if hit.headers["If-None-Match"] else page
    assert project.crawl(site, depth=0, markdown="true")["/"]["markdown"] == ARTICLE_MARKDOWN
    record = project.crawl(site, depth=0, markdown="nolinks", content="nav", exclude="li+li")["/"]
    assert record["markdown"] == "- Home"
    assert SENTENCES[0] in record["buckets"]["boilerplate"]


TAGS = "div p h1 h2 nav aside ul li table tr td th pre code a span button noscript form svg".split()
OTHER_TOKENS = ["<br>", "<a href=x>", "<div class=footer>", "<td colspan=3>", " word "]
TAG_SOUP = st.lists(
    st.sampled_from(
        [*(f"<{t}>" for t in TAGS), *(f"</{t}>" for t in TAGS), *SENTENCES, *CHINESE, *OTHER_TOKENS]
    ),
    max_size=60,
).map("".join)


@given(TAG_SOUP)
def test_markdown_and_main_text_agree_for_any_markup(markup):
    record = read_html(markup, markdown="nolinks")
    html = parse_html(markup)
    letters = sum(map(str.isalpha, html.main_text))
    assert letters == sum(map(str.isalpha, record["markdown"]))
    assert letters <= sum(map(str.isalpha, record["text"]))
    assert "<t" not in record["markdown"]
    assert read_html(markup, buckets="tags", markdown="nolinks")["markdown"] == record["markdown"]
