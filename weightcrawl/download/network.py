"""The state that the download handlers and middlewares of one crawler share."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from weightcrawl.download.budget import BodyBudget
from weightcrawl.download.connection_pool import ConnectionPool
from weightcrawl.download.cookies import CookieJar
from weightcrawl.download.ip_filter import IpAddressFilter
from weightcrawl.download.settings import read_dns_options
from weightcrawl.scrapy_utils.meta_keys import PROVENANCE
from weightcrawl.urls.canonical import get_origin, get_site, parse_seed
from weightcrawl.urls.policy import Provenance

_NO_SEED = Provenance(0, None, "", "")  # gets no credentials and no private IP addresses
_MAX_SEED_SITES = 10_000  # bounds the memory of `_provenance_by_site`


class RawHead(NamedTuple):
    """A response's status line and header fields as received, for the WARC writer."""

    data: bytes
    date: str  # when the capture began, in UTC and ISO 8601


class Network:
    """The IP address filter, connection pool, body budget and cookie jars, built from `settings`.

    Scrapy builds one handler for each scheme, and the limits apply to all of them together.
    """

    def __init__(self, settings: BaseSettings) -> None:
        self.ip_filter = IpAddressFilter(
            settings.getlist("WEIGHTCRAWL_ALLOWED_NETWORKS"), dns_options=read_dns_options(settings)
        )
        self.connection_pool = ConnectionPool(settings)
        self.body_budget = BodyBudget(settings.getint("RESPONSE_MAX_ACTIVE_SIZE"))
        # By the value of meta["cookiejar"]
        self.cookie_jars: defaultdict[Hashable, CookieJar] = defaultdict(CookieJar)
        self._requests_are_seeds = settings.getbool("WEIGHTCRAWL_REQUESTS_ARE_SEEDS")
        self._provenance_by_site: LRUCache[str, Provenance] = LRUCache(_MAX_SEED_SITES)
        self._last_seed_origin = ""

    def get_provenance(self, request: Request) -> Provenance:
        """Return the provenance of `request`, whose seed decides on credentials and private IPs.

        A request from outside the frontier, such as a pipeline's, has a seed only if its URL is on
        that seed's site. With WEIGHTCRAWL_REQUESTS_ARE_SEEDS, it is its own seed.
        """
        provenance: Provenance | None = request.meta.get(PROVENANCE)
        if provenance is not None:
            if provenance.seed_origin != self._last_seed_origin:
                self._last_seed_origin = provenance.seed_origin
                self._provenance_by_site[get_site(provenance.seed_origin)] = provenance
            return provenance
        if not self._requests_are_seeds:
            return self._provenance_by_site.get(get_site(request.url), _NO_SEED)
        parsed_seed = parse_seed(request.url)
        url = parsed_seed[0] if parsed_seed else request.url
        request.meta[PROVENANCE] = provenance = Provenance(0, None, url, get_origin(url))
        return provenance


_networks: WeakKeyDictionary[Crawler, Network] = WeakKeyDictionary()


def get_network(crawler: Crawler) -> Network:
    """Return the `Network` of `crawler`. The first call creates it, and validates the settings."""
    if crawler not in _networks:
        _networks[crawler] = Network(crawler.settings)
    return _networks[crawler]
