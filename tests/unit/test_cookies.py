"""Cookies by RFC 6265 §5."""

from datetime import UTC, datetime
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weightcrawl.download.cookie_date import parse_cookie_date
from weightcrawl.download.cookies import CookieJar, has_valid_prefix, parse_set_cookie

ORIGIN = "http://www.a.com.cn"
EXPIRED = "Expires=Thu, 01-Jan-1970 00:00:00"


def get_cookie_header(lines, url, source_url=f"{ORIGIN}/dir/page"):
    jar = CookieJar()
    for line in lines:
        jar.add_cookies(filter(None, [parse_set_cookie(line.encode("latin-1"), source_url)]))
    return b"; ".join(cookie.name_value_pair for cookie in jar.get_cookies(url)).decode("latin-1")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Thu, 01-Jan-1970 00:00:00", "1970-01-01 00:00:00"),
        ("Sunday, 06-Nov-94 08:49:37 GMT", "1994-11-06 08:49:37"),
        ("Sun Nov  6 8:49:7 1994", "1994-11-06 08:49:07"),
        ("6th NOVEMBER 69 08:49:37 +0800", "2069-11-06 08:49:37"),
        ("2030 1:2:3 jan/05", "2030-01-05 01:02:03"),
        ("01 Jan 1601 00:00:00", "1601-01-01 00:00:00"),
        ("01 Jan 1600 00:00:00", None),
        ("30 Feb 2030 00:00:00", None),
        ("01 Jan 2030 24:00:00", None),
        ("01 Jan 2030 00:00:60", None),
        ("01 Jan 20300 00:00:00", None),
        ("01 Jan 2030", None),
        ("0", None),
    ],
)
def test_expires_date_is_parsed_by_rfc_6265(text, expected):
    expected_time = expected and datetime.fromisoformat(f"{expected}Z").timestamp()
    assert parse_cookie_date(text) == expected_time


@given(st.datetimes(min_value=datetime(1601, 1, 1), timezones=st.just(UTC)))
def test_http_date_round_trip(timestamp):
    timestamp = timestamp.replace(microsecond=0)
    assert parse_cookie_date(format_datetime(timestamp, usegmt=True)) == timestamp.timestamp()


@pytest.mark.parametrize(
    ("attributes", "url", "is_sent"),
    [
        ("", f"{ORIGIN}/dir/other", True),
        ("", f"{ORIGIN}/dir", True),
        ("", f"{ORIGIN}/directory", False),
        ("Path=/docs/", f"{ORIGIN}/docs", False),
        ("Path=/docs/", f"{ORIGIN}/docs/", True),
        ("Path=/docs", f"{ORIGIN}/docs?a", True),
        ("Path=/docs", f"{ORIGIN}/Docs", False),
        ("Path=/; Path=docs", f"{ORIGIN}/", False),
        ("Path=/", "http://sub.www.a.com.cn/", False),
        ("Path=/; Domain=.A.com.cn", "http://b.a.com.cn:8000/", True),
        ("Path=/; Domain=a.com.cn; Domain=", "http://b.a.com.cn/", True),
        ("Path=/; Domain=..a.com.cn", "http://b.a.com.cn/", False),
        ("Path=/; Domain=com.cn", "http://b.com.cn/", False),
        ("Path=/; Domain=b.com.cn", "http://b.com.cn/", False),
        ("Path=/; Secure", f"{ORIGIN}/", False),
        ("Path=/; Secure", "https://www.a.com.cn/", True),
        (f"Path=/; {EXPIRED}", f"{ORIGIN}/", False),
        ("Path=/; Expires=Thu, 01-Jan-1970 00:00:01 GMT", f"{ORIGIN}/", False),
        (f"Path=/; {EXPIRED}; Expires=never", f"{ORIGIN}/", False),
        (f"Path=/; Max-Age=9; {EXPIRED}", f"{ORIGIN}/", True),
        (f"Path=/; Max-Age=+9; {EXPIRED}", f"{ORIGIN}/", False),
        ("Path=/; Max-Age=0; Max-Age=x", f"{ORIGIN}/", False),
        ("Path=/; Expires=never", f"{ORIGIN}/", True),
    ],
)
def test_attributes_determine_whether_cookie_is_sent(attributes, url, is_sent):
    assert bool(get_cookie_header([f"a=1; {attributes}"], url)) == is_sent


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["a=1", f"a=; {EXPIRED}"], ""),
        (["a=1", "b=2", "a=3"], "a=3; b=2"),
        (["a=1; Path=/", "b=2"], "b=2; a=1"),
        (["a=1; Domain=a.com.cn", "b=2"], "a=1; b=2"),
        ([' a \t= "x=\xa0" '], 'a="x=\xa0"'),
    ],
)
def test_cookies_are_replaced_and_ordered_in_the_header(lines, expected):
    assert get_cookie_header(lines, f"{ORIGIN}/dir/") == expected


def test_public_suffix_sets_only_host_only_cookies():
    lines, source_url = ["a=1; Domain=com.cn"], "http://com.cn/"
    assert get_cookie_header(lines, source_url, source_url) == "a=1"
    assert get_cookie_header(lines, "http://a.com.cn/", source_url) == ""


@pytest.mark.parametrize(
    ("line", "url", "is_valid"),
    [
        (b"__Secure-a=1; Secure", "https://a.test/", True),
        (b"__Secure-a=1; Secure", "http://a.test/", False),
        (b"__secure-a=1", "https://a.test/", False),
        (b"__Host-a=1; Secure; Path=/", "https://a.test/", True),
        (b"__Host-a=1; Secure; Path=/; Domain=a.test", "https://a.test/", False),
    ],
)
def test_secure_and_host_prefixes_are_enforced(line, url, is_valid):
    assert has_valid_prefix(parse_set_cookie(line, url), url) == is_valid
