"""Limits on the cost and the rate of a client's searches on a public server."""

import math
import time
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address

from cachetools import LRUCache

from weightcrawl.exceptions import UserError
from weightcrawl.search.request import SearchRequest

IpNetwork = IPv4Network | IPv6Network

# These four bound the CPU time of one search.
_MAX_QUERY_LENGTH = 300  # characters
_MAX_PHRASES = 4
_MAX_LIMIT = 50  # results per request
_MAX_RESULT_DEPTH = 500  # offset + limit

_BURST_SECONDS = 5  # a client may spend this many seconds of its rate at once
_CPU_SECONDS_PER_TOKEN = 0.02  # a slower search costs additional tokens
_MAX_TRACKED_CLIENTS = 100_000  # bounds the limiter's memory
_IPV6_CLIENT_PREFIX_LENGTH = 64  # bits; one subscriber controls an entire /64


def check_public_limits(request: SearchRequest) -> None:
    """Raise UserError if `request` is too expensive for a public server, or sets `explain`."""
    if len(request.query) > _MAX_QUERY_LENGTH:
        raise UserError(
            f"The query has {len(request.query):,} characters; the maximum is {_MAX_QUERY_LENGTH}."
        )
    if request.phrase_count > _MAX_PHRASES:
        raise UserError(
            f"The query has {request.phrase_count} quoted phrases; the maximum is {_MAX_PHRASES}."
        )
    if request.limit > _MAX_LIMIT:
        raise UserError(f"The limit must be from 1 to {_MAX_LIMIT}, not {request.limit}.")
    if request.offset + request.limit > _MAX_RESULT_DEPTH:
        raise UserError(
            f"offset + limit is {request.offset + request.limit:,}; the maximum is "
            f"{_MAX_RESULT_DEPTH}. Add terms to narrow the query."
        )
    if request.explain:
        raise UserError("A public server does not support `explain`. Omit the parameter.")


class RateLimiter:
    """A token bucket per client, refilled at `rate` searches per second.

    `X-Forwarded-For` is trusted from loopback and from `proxies`.
    """

    def __init__(self, rate: float, proxies: Sequence[IpNetwork] = ()) -> None:
        self._rate = rate
        self._proxies = proxies
        # By client, the monotonic time at which its bucket is full again.
        self._refill_times = LRUCache[str, float](_MAX_TRACKED_CLIENTS)

    def identify_client(self, peer: str, forwarded_for: Sequence[str]) -> str:
        """Return the nearest hop of `peer` and `forwarded_for` that is not a trusted proxy.

        Hops beyond that one can be forged. An IPv6 client is identified by its network.
        """
        client = peer
        for hop in (peer, *reversed(",".join(forwarded_for).split(","))):
            try:
                ip = ip_address(hop.strip())
            except ValueError:
                break
            if isinstance(ip, IPv6Address):
                ip = ip.ipv4_mapped or ip
            if ip.version == 4:
                client = str(ip)
            else:
                client = str(IPv6Network((ip, _IPV6_CLIENT_PREFIX_LENGTH), strict=False))
            if not (ip.is_loopback or any(ip in proxy for proxy in self._proxies)):
                break
        return client

    def acquire_token(self, client: str) -> int:
        """Consume one token of `client` and return 0, or return the seconds that it must wait."""
        seconds_until_full = self._refill_times.get(client, 0) - time.monotonic()
        if seconds_until_full > _BURST_SECONDS:
            return math.ceil(seconds_until_full - _BURST_SECONDS)
        self._consume_tokens(client, 1)
        return 0

    def charge_cpu_time(self, client: str, cpu_seconds: float) -> None:
        """Consume additional tokens of `client` for a search that took `cpu_seconds`."""
        self._consume_tokens(client, cpu_seconds // _CPU_SECONDS_PER_TOKEN)

    def _consume_tokens(self, client: str, token_count: float) -> None:
        start_time = max(self._refill_times.get(client, 0), time.monotonic())
        self._refill_times[client] = start_time + token_count / self._rate
