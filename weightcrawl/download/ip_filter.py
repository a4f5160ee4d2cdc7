"""Resolve host names, and keep a crawl of the public web out of private networks."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from cachetools import LRUCache, TTLCache
from scrapy.exceptions import CannotResolveHostError

from weightcrawl.exceptions import UserError
from weightcrawl.scrapy_utils.exceptions import RequestRefused
from weightcrawl.urls.canonical import get_hostname
from weightcrawl.urls.policy import Provenance

IpAddress = IPv4Address | IPv6Address
Resolver = Callable[[str], Awaitable[list[IpAddress]]]

_DNS_TTL_SECONDS = 300  # getaddrinfo does not report a record's own TTL
_DNS_THREAD_COUNT = 64  # the event loop's default executor has only a few threads
_MAX_CLASSIFIED_HOSTS = 100_000  # bounds the memory of `_was_initially_private`
_CACHED_ADDRESS_COUNT = 4096  # bounds the memory of `is_public`
_NAT64_NETWORK = ip_network("64:ff9b::/96")

_dns_executor = ThreadPoolExecutor(_DNS_THREAD_COUNT, "dns")


async def resolve_hostname(hostname: str) -> list[IpAddress]:
    """Return the IP addresses of `hostname` from the system resolver, or raise OSError."""
    address_infos = await asyncio.get_running_loop().run_in_executor(
        _dns_executor, socket.getaddrinfo, hostname, None, socket.AF_UNSPEC, socket.SOCK_STREAM
    )
    return [ip_address(socket_address[0]) for *_, socket_address in address_infos]


class DnsOptions(NamedTuple):
    """The limits of host name resolution."""

    timeout: float = 30  # in seconds; the system resolver has timed out by then
    cache_size: int = 20_000  # in hosts; 0 disables the cache


_DEFAULT_DNS_OPTIONS = DnsOptions()


class _DnsResult(NamedTuple):
    addresses: list[IpAddress]
    private_addresses: list[IpAddress]  # those that are neither public nor in an allowed network


class IpAddressFilter:
    """Allows public IP addresses, those in `allowed_networks`, and those of a private seed's host.

    Host names are resolved with `resolver`, within `dns_options`. The constructor raises UserError
    for an invalid network.
    """

    def __init__(
        self,
        allowed_networks: Iterable[str],
        resolver: Resolver = resolve_hostname,
        dns_options: DnsOptions = _DEFAULT_DNS_OPTIONS,
    ) -> None:
        try:
            self._allowed_networks = [
                ip_network(str(network).strip(), strict=False) for network in allowed_networks
            ]
        except ValueError as error:
            raise UserError(
                f"WEIGHTCRAWL_ALLOWED_NETWORKS: {error}. Use CIDR notation, such as 10.0.0.0/8."
            ) from None
        self._resolver = resolver
        self._dns_timeout = dns_options.timeout or None
        self._dns_cache: TTLCache[str, _DnsResult] = TTLCache(
            dns_options.cache_size, _DNS_TTL_SECONDS
        )
        # By host name. Only the first lookup counts, so that DNS rebinding cannot turn a public
        # seed into a private one during the crawl.
        self._was_initially_private: LRUCache[str, bool] = LRUCache(_MAX_CLASSIFIED_HOSTS)

    async def get_allowed_addresses(self, url: str, provenance: Provenance) -> list[IpAddress]:
        """Return the only IP addresses that a request for `url` with `provenance` may connect to.

        Raise RequestRefused if there are none, and CannotResolveHostError if the lookup fails.
        """
        hostname = get_hostname(url)
        addresses, private_addresses = await self._look_up_host(hostname)
        if not private_addresses:
            return addresses
        is_private_seed = await self._is_private_seed(hostname, provenance)
        # A link-local address is refused even for a seed: cloud providers serve credentials there,
        # and a seed list may be untrusted.
        allowed_addresses = [
            address
            for address in addresses
            if address not in private_addresses
            or (is_private_seed and not _unwrap_ipv4(address).is_link_local)
        ]
        if not allowed_addresses:
            raise _build_refusal(private_addresses[0])
        return allowed_addresses

    async def check_all_addresses(
        self, url: str, provenance: Provenance, *, has_proxy: bool
    ) -> None:
        """Raise RequestRefused unless every IP address of `url` is allowed for `provenance`.

        Use this for a proxy or a handler that resolves the name again, and may pick any address.
        With `has_proxy`, a name that does not resolve is allowed, since the proxy may resolve it.
        """
        try:
            allowed_addresses = await self.get_allowed_addresses(url, provenance)
        except CannotResolveHostError:
            if has_proxy:
                return
            raise
        for address in (await self._look_up_host(get_hostname(url))).private_addresses:
            if address not in allowed_addresses:
                raise _build_refusal(address)

    async def _is_private_seed(self, hostname: str, provenance: Provenance) -> bool:
        """Return whether `hostname` is the seed's host, and the seed had no public address."""
        if not provenance.seed_origin:
            return False
        seed_host = get_hostname(provenance.seed_origin)
        seed_hostnames = {
            seed_host.removeprefix("www."),
            get_hostname(provenance.seed).removeprefix("www."),
        }
        if hostname.removeprefix("www.") not in seed_hostnames:
            return False
        if seed_host not in self._was_initially_private:
            await self._look_up_host(seed_host)
        return self._was_initially_private.get(seed_host, False)

    async def _look_up_host(self, hostname: str) -> _DnsResult:
        result = self._dns_cache.get(hostname)
        if result is None:
            try:
                addresses = [ip_address(hostname)]
            except ValueError:
                try:
                    addresses = await asyncio.wait_for(self._resolver(hostname), self._dns_timeout)
                except (OSError, UnicodeError) as error:
                    raise CannotResolveHostError(
                        f"{hostname}: {str(error) or 'the DNS lookup timed out'}"
                    ) from None
            private_addresses = [
                address
                for address in addresses
                if not is_public(address) and not self._is_in_allowed_network(address)
            ]
            result = _DnsResult(addresses, private_addresses)
            if self._dns_cache.maxsize:
                self._dns_cache[hostname] = result
            if hostname not in self._was_initially_private:
                self._was_initially_private[hostname] = not any(map(is_public, addresses))
        return result

    def _is_in_allowed_network(self, address: IpAddress) -> bool:
        return any(_unwrap_ipv4(address) in network for network in self._allowed_networks)


def _build_refusal(address: IpAddress) -> RequestRefused:
    return RequestRefused(
        "private_address",
        f"{address} is not a public address; -s WEIGHTCRAWL_ALLOWED_NETWORKS= allows it",
    )


@lru_cache(maxsize=_CACHED_ADDRESS_COUNT)
def is_public(address: IpAddress) -> bool:
    """Return whether `address`, or the IPv4 address that it embeds, is global unicast."""
    address = _unwrap_ipv4(address)
    return address.is_global and not address.is_multicast


def _unwrap_ipv4(address: IpAddress) -> IpAddress:
    """Return the IPv4 address that the IPv6 `address` embeds, or else `address` itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64_NETWORK:
        return IPv4Address(int(address) & 0xFFFFFFFF)  # the low 32 bits
    return address.ipv4_mapped or address.sixtofour or address
