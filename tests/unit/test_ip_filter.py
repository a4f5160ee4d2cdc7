"""The IP address filter, with a fake resolver. Nothing connects."""

import asyncio
from ipaddress import ip_address

import pytest

from weightcrawl.download.ip_filter import IpAddressFilter
from weightcrawl.scrapy_utils.exceptions import RequestRefused
from weightcrawl.urls.policy import Provenance

PUBLIC_ADDRESS = "93.184.216.34"


def get_allowed_addresses(seed, url, dns_records, allowed_networks=()):
    """Apply the filter to `url`, with host names resolved from the table `dns_records`."""

    async def resolve_hostname(name):
        return [ip_address(text) for text in dns_records[name]]

    provenance = Provenance(1, seed, seed, seed.rstrip("/"))
    return list(
        map(
            str,
            asyncio.run(
                IpAddressFilter(allowed_networks, resolve_hostname).get_allowed_addresses(
                    url, provenance
                )
            ),
        )
    )


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "169.254.1.1", "100.64.0.1", "0.0.0.0", "::1", "::ffff:10.0.0.1"],
)
def test_private_address_is_refused_for_a_public_seed(address):
    dns_records = {"public.test": [PUBLIC_ADDRESS], "inside.test": [address]}
    for host in ("inside.test", f"[{address}]" if ":" in address else address):
        with pytest.raises(RequestRefused):
            get_allowed_addresses("http://public.test/", f"http://{host}/", dns_records)


def test_only_public_addresses_of_a_host_are_returned():
    dns_records = {"public.test": ["10.0.0.1", PUBLIC_ADDRESS]}
    assert get_allowed_addresses("http://public.test/", "http://public.test/a", dns_records) == [
        PUBLIC_ADDRESS
    ]


def test_private_seed_allows_its_own_host_and_allowed_networks():
    dns_records = {"wiki.test": ["10.0.0.1"], "other.test": ["10.0.0.2"]}
    assert get_allowed_addresses("http://wiki.test/", "http://wiki.test/a", dns_records) == [
        "10.0.0.1"
    ]
    assert get_allowed_addresses(
        "http://wiki.test/", "http://other.test/", dns_records, ["10.0.0.0/8"]
    ) == ["10.0.0.2"]
    with pytest.raises(RequestRefused):
        get_allowed_addresses("http://wiki.test/", "http://other.test/", dns_records)
