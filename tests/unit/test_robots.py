"""robots.txt by RFC 9309, and the product tokens that select a group."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from protego import Protego
from scrapy.http import Headers
from scrapy.settings import Settings

from weightcrawl.download.robots import MAX_BYTES, RobotsRules, select_rules
from weightcrawl.download.user_agent import ProductTokens, parse_product_token

CHROME = (
    "Mozilla/5.0 (X11; Linux) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36"
)


def get_tokens(headers=None, **settings):
    tokens = ProductTokens(Settings({"BOT_NAME": "weightcrawl", "USER_AGENT": ""} | settings))
    return tokens.get_tokens(Headers(headers))


def parse_rules(text, user_agent="mybot/1.0"):
    return RobotsRules(select_rules(text.encode(), get_tokens(USER_AGENT=user_agent)))


@pytest.mark.parametrize(
    ("user_agent", "expected"),
    [
        ("mybot/1.0 Scrapy/2.20", "mybot"),
        ("Scrapy/2.20 MyBot/1.0", "mybot"),
        ("Scrapy/2.20 (+https://scrapy.org)", "scrapy"),
        ("mybot (+http://a.test/bot; write to me@a.test) libfetch/3", "mybot"),
        ("Mozilla/5.0 (compatible; mybot/1.0; +http://a.test/)", "mybot"),
        ("Mozilla/5.0 (compatible; mybot) libfetch/3", "mybot"),
        ("Mozilla/5.0 (Linux; Nexus 5X Build/1) Chrome/9 (compatible; my-bot/2.1)", "my-bot"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; mybot/1.0)", "mybot"),
        (f"{CHROME} mybot/1.0", "mybot"),
        (CHROME, None),
        ("Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.1)", None),
    ],
)
def test_product_token_is_parsed_from_user_agent(user_agent, expected):
    assert parse_product_token(user_agent) == expected


def test_precedence_of_product_token_sources():
    settings = {"USER_AGENT": "a/1"}
    assert get_tokens(**settings) == ("a", "weightcrawl")
    settings["DEFAULT_REQUEST_HEADERS"] = {"user-agent": "b/1"}
    assert get_tokens(**settings) == ("b", "weightcrawl")
    assert get_tokens({"User-Agent": "c/1"}, **settings) == ("c", "weightcrawl")
    assert get_tokens({"User-Agent": "c/1"}, ROBOTSTXT_USER_AGENT="D", **settings) == ("d",)


@pytest.mark.parametrize(
    ("text", "is_allowed"),
    [
        ("User-agent: mybot\nDisallow: /\nUser-agent: scrapy\nAllow: /", False),
        ("User-agent: scrapy\nDisallow: /", True),
        ("User-agent: WeightCrawl/0.1\rDisallow: /", False),
        ("User-agent: weight\nUser-agent: mybot2\nUser-agent: bot\nDisallow: /", True),
        ("User-agent: Mozilla/4.0 (Bad)\nDisallow: /", True),
        ("User-agent: *\nDisallow: /\nUser-agent: weightcrawl\nDisallow:", True),
        ("User-agent: *\nDisallow: /\n\nUser-agent: weightcrawl", True),
        ("User-agent: mybot\nDisallow:\nUser-agent: other\nDisallow: /", True),
        ("User-agent: weightcrawl\n\n# and\nUser-agent: other\nDisallow: /", False),
        ("User-agent: mybot\nUnknown: line\nUser-agent: other\nDisallow: /", False),
        ("User-agent: mybot\nAllowed-hours: 5\nnonsense\nUser-agent: other\nDisallow: /", False),
        ("User-agent: mybot\nSitemap: /map\nUser-agent: other\nDisallow: /", False),
        ("User-agent: mybot\nCrawl-delay: 1\nUser-agent: other\nDisallow: /", False),
        (
            "User-agent: mybot\nAllow: /b\nUser-agent: x\nAllow: /\nUser-agent: MYBOT\nDisallow: /",
            False,
        ),
        ("Disallow: /\nUser-agent: *\nAllow: /b", True),
        ("\ufeff USER-AGENT\t: * # all\r\n\tdisallow : /a # comment\r\n", False),
        ("User agent mybot\nDisalow /a", False),
        ("", True),
    ],
)
def test_group_is_selected_by_product_token(text, is_allowed):
    rules = parse_rules(text, "mybot/1.0 Scrapy/2.20")
    assert rules.is_allowed("http://a.test/a") == is_allowed


@pytest.mark.parametrize(
    ("pattern", "path", "is_match"),
    [
        ("/go?to=%2Fa%2Fb", "/go?to=%2Fa%2Fb", True),
        ("/go?to=%2Fa%2Fb", "/go?to=/a/b", True),
        ("/go?to=/a/b", "/go?to=%2fa%2fb", True),
        ("/*to=%2Fa", "/go?to=/a", True),
        ("/*/private", "/go?to=/private", True),
        ("/foo/bar?baz=https://foo.bar", "/foo/bar?baz=https%3A%2F%2Ffoo.bar", True),
        ("/a%2Fb", "/a/b", False),
        ("/a/b", "/a%2Fb", False),
        ("/*%3F", "/a?b", False),
        ("/*?", "/a?b", True),
        ("/foo/bar/ツ", "/foo/bar/%E3%83%84", True),
        ("/foo/bar/%62%61%7A", "/foo/bar/baz", True),
        ("/foo/bar/baz", "/foo/bar/%62%61%7a", True),
        ("/%D6%D0", "/%CE%C4", False),
        ("/%d6%d0", "/%D6%D0/a", True),
        ("/a b", "/a%20b", True),
        ("/100%", "/100%25", True),
        ("/file-with-a-%2A.html", "/file-with-a-*.html", True),
        ("/file-with-a-%2A.html", "/file-with-a-x.html", False),
        ("/foo-%24", "/foo-$", True),
        ("/a$b", "/a$b", True),
        ("/a$", "/a", True),
        ("/a$", "/a$", False),
        ("/a$", "/a?b", False),
        ("/a$", "/a#/route", True),
        ("*.gif$", "/a.gif/b.gif", True),
        ("/a*a$", "/a", False),
        ("/A", "/a", False),
        ("/b", "/a/b", False),
        ("a", "/a", False),
        ("/", "/robots.txt", False),
        ("/" + "*a" * 200 + "b", "/" + "a" * 2000, False),
    ],
)
def test_pattern_matches_after_percent_normalization(pattern, path, is_match):
    rules = parse_rules(f"User-agent: *\nDisallow: {pattern}")
    assert rules.is_allowed(f"http://a.test{path}") != is_match


@pytest.mark.parametrize(
    ("allow", "disallow", "path", "is_allowed"),
    [
        ("/a/b", "/a", "/a/b", True),
        ("/a", "/a/b", "/a/b", False),
        ("/a", "/a", "/a", True),
        ("/a", "/%61", "/a", True),
        ("/page", "/*.html", "/page.html", False),
        ("/$", "/", "/", True),
        ("/index.html", "/", "/", False),
    ],
)
def test_longest_match_wins(allow, disallow, path, is_allowed):
    rules = parse_rules(f"User-agent: *\nDisallow: {disallow}\nAllow: {allow}")
    assert rules.is_allowed(f"http://a.test{path}") == is_allowed


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Crawl-delay: 1.5", 1.5),
        ("Crawl-delay: 2\nCrawl-delay: inf\nCrawl-delay: -1", 2),
        ("Allow: /\nUser-agent: other\nCrawl-delay: 9", 0),
        ("Crawl-delay: 1\n\nUser-agent: other\nCrawl-delay: 900", 1),
        ("User-agent: other\nDisallow: /a\nCrawl-delay: 3", 3),
    ],
)
def test_crawl_delay_is_read_from_the_selected_group(lines, expected):
    assert parse_rules(f"User-agent: *\n{lines}").crawl_delay == expected


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_size_limit_drops_only_the_truncated_line(line_end):
    start = f"User-agent: *{line_end}Disallow: /a{line_end}#".ljust(MAX_BYTES - 12, "#")
    rules = parse_rules(f"{start}{line_end}Disallow: /private")
    assert [rules.is_allowed(f"http://a.test/{path}") for path in "ab"] == [False, True]


SEGMENTS = st.sampled_from([*"/*a.B-", "tea"])
PATHS = st.lists(SEGMENTS, max_size=5).map(lambda segments: "/x" + "".join(segments))
RULE_PARTS = (
    st.sampled_from(["Allow: ", "Disallow:", "disalow "]),
    PATHS,
    st.sampled_from(["", "$"]),
)


@given(st.lists(st.tuples(*RULE_PARTS)), st.data())
def test_wildcards_and_precedence_agree_with_protego(rules, data):
    text = "User-agent: *\n" + "\n".join(map("".join, rules))
    path = data.draw(PATHS | st.sampled_from(["/", *(path for _, path, _ in rules)]))
    url = "http://a.test" + path.replace("*", "x")
    assert parse_rules(text).is_allowed(url) == Protego.parse(text).can_fetch(url, "*")


@pytest.mark.parametrize(
    "text",
    [
        "User-agent:\xa0*\nDisallow:\xa0/a",
        "User-agent: *\xa0\r\n\xa0\xa0Disallow: /a\xa0\r\n",
        "User-agent: *\nDisallow: \xa0/a\xa0",
    ],
)
def test_no_break_spaces_around_a_value_are_ignored(text):
    assert not parse_rules(text).is_allowed("http://site.test/a")
