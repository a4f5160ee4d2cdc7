"""Scrapy's TLS, proxy and DNS settings, as the download handler applies them."""

import asyncio
from ipaddress import ip_address

import pytest
from scrapy import Request
from scrapy.exceptions import CannotResolveHostError
from scrapy.settings import Settings

from weightcrawl.download.connector import get_endpoint
from weightcrawl.download.ip_filter import IpAddressFilter
from weightcrawl.download.settings import read_dns_options, refuse_twisted_settings
from weightcrawl.download.tls import TlsOptions
from weightcrawl.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from weightcrawl.exceptions import UserError
from weightcrawl.urls.policy import Provenance


@pytest.mark.parametrize(
    "values",
    [
        {"DOWNLOAD_TLS_MAX_VERSION": "1.2"},
        {"DOWNLOAD_TLS_MAX_VERSION": "TLSv1.2", "DOWNLOAD_TLS_MIN_VERSION": "TLSv1.3"},
        {"DOWNLOADER_CLIENT_TLS_CIPHERS": "nonsense"},
    ],
)
def test_invalid_tls_setting_is_refused(values):
    with pytest.raises(UserError, match=next(iter(values))):
        TlsOptions(Settings(values))


@pytest.mark.parametrize(
    "name",
    ["DOWNLOADER_CLIENTCONTEXTFACTORY", "DOWNLOADER_CLIENT_TLS_METHOD", "TWISTED_DNS_RESOLVER"],
)
def test_twisted_setting_is_refused(name):
    refuse_twisted_settings(Settings({name: Settings()[name]}))
    with pytest.raises(UserError, match=f"{name}=custom"):
        refuse_twisted_settings(Settings({name: "custom"}))


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_direct"),
    [
        ("a.test:8000", "http://a.test:8000/", True),
        ("a.test:8000", "http://a.test:8001/", False),
        ("b.test, .a.test:443", "https://www.a.test/", True),
        ("a.test:443", "http://a.test/", False),
        ("a.test", "http://a.test:8000/", True),
        ("[::1]:8000", "http://[::1]:8000/", True),
        ("", "https://a.test/", False),
    ],
)
def test_no_proxy_matches_host_and_port(monkeypatch, no_proxy, url, is_direct):
    monkeypatch.setenv("no_proxy", no_proxy)
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, "proxy.test:3128")
    HttpProxyMiddleware().process_request(request := Request(url))
    assert request.meta.get("proxy") == (None if is_direct else "http://proxy.test:3128")


def test_meta_proxy_without_scheme_defaults_to_http():
    request = Request("http://a.test/", meta={"proxy": "proxy.test:3128"})
    HttpProxyMiddleware().process_request(request)
    assert get_endpoint(request.meta["proxy"])[:3] == ("http", "proxy.test", 3128)


def count_lookups(values, delay=0):
    """Resolve two names repeatedly with a fake resolver. Nothing connects."""
    names = []

    async def resolve_name(name):
        names.append(name)
        await asyncio.sleep(delay)
        return [ip_address("10.0.0.1")]

    ip_filter = IpAddressFilter(["10.0.0.0/8"], resolve_name, read_dns_options(Settings(values)))
    for name in "aabba":
        asyncio.run(
            ip_filter.get_allowed_addresses(f"http://{name}.test/", Provenance(0, None, "", ""))
        )
    return len(names)


def test_dns_settings_control_cache_and_timeout():
    assert count_lookups({}) == 2
    assert count_lookups({"DNSCACHE_SIZE": 1}) == 3
    assert count_lookups({"DNSCACHE_ENABLED": False}) == 5
    with pytest.raises(CannotResolveHostError):
        count_lookups({"DNS_TIMEOUT": 0.01}, delay=5)
