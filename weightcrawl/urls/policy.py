"""The link policy: which URLs the spider follows, and which the link pipeline exports."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

from weightcrawl.urls.canonical import get_hostname, get_path, get_site, remove_parameters

LinkFilter = Callable[[str], bool]

# These extensions suggest a file that no parser reads. See traps/file_extensions.py.
BINARY_EXTENSIONS = frozenset(
    """7z ace arj bz2 cab gz iso lz lzma rar tar tbz2 tgz txz xz z zip zst apk appimage bin class
    deb dll dmg ear exe img ipa jar msi pkg rpm so war whl ai avif bmp eps gif heic ico jpeg jpg
    png psd svg svgz tif tiff webp aac aiff flac m4a mid midi mp3 oga ogg opus ra wav wma 3gp asf
    avi f4v flv m4v mkv mov mp4 mpeg mpg ogv rm rmvb swf webm wmv eot otf ttf woff woff2
    torrent""".split()
)
OFFICE_EXTENSIONS = frozenset(
    """caj chm doc docx epub odp ods odt ppt pptx ps rtf wps xls xlsx""".split()
)


class Scope(StrEnum):
    """The URLs that a crawl follows, relative to their seed: the values of the argument `scope`."""

    HOST = "host"
    DOMAIN = "domain"
    PATH = "path"
    ANY = "any"


class SkipReason(StrEnum):
    """Why a URL is not fetched. The report prints these names."""

    OFFSITE = "offsite"
    DENIED = "denied"
    NOT_ALLOWED = "not_allowed"
    FILTERED = "filtered"
    BINARY = "binary"
    TOO_LONG = "url_too_long"
    TOO_DEEP = "too_deep"
    TRAP = "trap"
    IGNORED_PARAM = "ignored_param"
    EMPTY = "empty"
    MALFORMED = "malformed"
    UNSAFE = "unsafe"
    NOFOLLOW = "nofollow"


class Provenance(NamedTuple):
    """Where in the crawl a URL was found. It is stored by position, so keep the field order."""

    depth: int
    parent: str | None
    seed: str  # the seed after its own redirects, which the scope is relative to
    seed_origin: str  # the origin that the user named, which logins and private access are tied to
    redirects: int = 0
    low_novelty_depth: int = 0  # consecutive low-novelty pages that led here; see traps/
    is_sitemap: int = 0
    is_provisional: int = 0  # known from an earlier run; no seed has led here in this one

    def derive_for_link(self, parent: str, low_novelty_depth: int = 0) -> Provenance:
        """Return the provenance of a link on this page, whose URL is `parent`.

        `low_novelty_depth` counts the consecutive low-novelty pages that end with this one.
        """
        return Provenance(
            self.depth + 1,
            parent,
            self.seed,
            self.seed_origin,
            low_novelty_depth=low_novelty_depth,
            is_provisional=self.is_provisional,
        )


@dataclass(frozen=True)
class LinkPolicy:
    """The crawl arguments that select URLs, and the checks that apply them."""

    scope: Scope = Scope.HOST
    depth: int | None = None
    allow: re.Pattern[str] | None = None
    deny: re.Pattern[str] | None = None
    filters: Sequence[LinkFilter] = ()
    binary_extensions: frozenset[str] = BINARY_EXTENSIONS
    max_length: int = 2083  # characters; the default of Scrapy's URLLENGTH_LIMIT
    ignored_params: frozenset[str] = frozenset()
    allowed_domains: tuple[str, ...] = ()  # as in Scrapy: these hosts and their subdomains
    keep: re.Pattern[str] | None = None

    @property
    def exports_all(self) -> bool:
        """Whether no `allow`, `deny` or filter can exclude a link from the export."""
        return not (self.allow or self.deny or self.filters)

    def get_exclusion_reason(self, url: str) -> SkipReason | None:
        """Return why the user's rules exclude `url` from both export and crawl, or None."""
        if self.deny and self.deny.search(url):
            return SkipReason.DENIED
        if self.allow and not self.allow.search(url):
            return SkipReason.NOT_ALLOWED
        if self.filters and not all(accepts(url) for accepts in self.filters):
            return SkipReason.FILTERED
        return None

    def get_skip_reason(self, url: str, provenance: Provenance) -> SkipReason | None:
        """Return why `url`, found as `provenance` says, is not fetched, or None if it is."""
        if len(url) > self.max_length:
            return SkipReason.TOO_LONG
        if provenance.is_sitemap:
            return None
        is_seed = url == provenance.seed
        if not (is_seed or self.is_in_scope(url, provenance.seed)):
            return SkipReason.OFFSITE
        if not is_seed:
            if reason := self.get_exclusion_reason(url):
                return reason
            if self.depth is not None and provenance.depth > self.depth:
                return SkipReason.TOO_DEEP
            if self.remove_ignored_params(url, provenance) is not url:
                return SkipReason.IGNORED_PARAM
        return None

    def remove_ignored_params(self, url: str, provenance: Provenance) -> str:
        """Return `url` without `ignored_params`: the same object if nothing is removed.

        Seeds, sitemaps and redirect targets, as `provenance` identifies them, keep theirs.
        """
        if not (self.ignored_params and "?" in url) or provenance.redirects:
            return url
        if url == provenance.seed or provenance.is_sitemap:
            return url
        return remove_parameters(url, self.ignored_params)

    def has_binary_extension(self, url: str) -> bool:
        """Return True if the path of `url` ends with one of `binary_extensions`."""
        extension = url.partition("?")[0].rpartition(".")[2]
        return extension.lower() in self.binary_extensions

    def is_kept(self, url: str) -> bool:
        """Return True if the page at `url` becomes a record."""
        return self.keep is None or self.keep.search(url) is not None

    def is_in_scope(self, url: str, seed: str) -> bool:
        """Return True if `url` is in `allowed_domains`, and in the `scope` of `seed`."""
        if self.allowed_domains and not f".{get_hostname(url)}".endswith(
            tuple(f".{domain.lower()}" for domain in self.allowed_domains)
        ):
            return False
        if self.scope is Scope.ANY:
            return True
        if self.scope is Scope.DOMAIN:
            return get_domain(get_hostname(url)) == get_domain(get_hostname(seed))
        if get_site(url) != get_site(seed):
            return False
        return self.scope is Scope.HOST or (get_path(url) + "/").startswith(
            _get_seed_directory(seed)
        )


def _get_seed_directory(seed: str) -> str:
    """Return the directory of `seed`: `/docs/` for `/docs/`, `/docs/index.html` and `/docs`."""
    directory, _, name = get_path(seed).rpartition("/")
    is_file = not name or re.search(r"\.[a-z]\w{1,4}$", name, re.IGNORECASE)
    return f"{directory}/" if is_file else f"{directory}/{name}/"


@lru_cache(maxsize=4096)
def get_domain(hostname: str) -> str:
    """Return the registered domain of `hostname`, such as `example.com.cn` or `me.github.io`."""
    return _load_domain_extractor()(hostname)


@cache
def _load_domain_extractor() -> Callable[[str], str]:
    from tldextract import TLDExtract  # slow to import, and most crawls never need it

    split_hostname = TLDExtract(
        suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
    )

    def extract_domain(hostname: str) -> str:
        parts = split_hostname(hostname)
        if parts.ipv4 or ":" in hostname:
            return hostname
        return parts.top_domain_under_public_suffix or ".".join(hostname.split(".")[-2:])

    return extract_domain
