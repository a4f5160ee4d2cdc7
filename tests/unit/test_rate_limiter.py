"""Client identification on a public search server."""

from ipaddress import ip_network

import pytest

from weightcrawl.web.limits import RateLimiter


@pytest.mark.parametrize(
    ("peer", "forwarded", "expected"),
    [
        ("203.0.113.1", ["198.51.100.1"], "203.0.113.1"),
        ("127.0.0.1", ["198.51.100.1, 203.0.113.1", "10.0.0.7"], "203.0.113.1"),
        ("::ffff:10.0.0.7", ["2001:db8::1:2"], "2001:db8::/64"),
        ("127.0.0.1", ["nonsense"], "127.0.0.1"),
    ],
)
def test_forwarded_for_is_trusted_only_from_known_proxies(peer, forwarded, expected):
    assert RateLimiter(1, [ip_network("10.0.0.0/8")]).identify_client(peer, forwarded) == expected
