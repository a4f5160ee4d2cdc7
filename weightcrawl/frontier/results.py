"""The messages between the frontier and a worker: leases, and the results of their fetches."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from weightcrawl.traps.results import NoveltyResult
from weightcrawl.urls.policy import Provenance, SkipReason


class Validators(NamedTuple):
    """The HTTP validators of a stored page, for a conditional request."""

    etag: str | None = None
    last_modified: str | None = None


@dataclass(frozen=True, slots=True)
class Lease:
    """One worker's exclusive right to fetch `url`, with the stored state of it and its host."""

    id: int
    url: str
    host: str
    worker: str
    provenance: Provenance
    attempts: int
    follow_redirects: bool  # its redirects form a cycle: follow them in one fetch, with cookies
    request: bytes | None  # serialized differences from a default request
    validators: Validators
    stored_links: bytes | None  # serialized links to follow after a 304
    host_delay: float
    host_failures: int
    health_check_url: str | None  # a page that this host has served successfully
    has_page: bool = False


class PageRow(NamedTuple):
    """The columns of `pages` that a fetch fills. The field names are the column names."""

    digest: bytes  # of all stored content
    content_digest: bytes  # of what counts as a change: main content, title, data and items
    extraction_hash: str = ""
    etag: str | None = None
    last_modified: str | None = None
    fingerprint: bytes | None = None  # of the body
    canonical: str | None = None
    status: int = 200
    charset: str | None = None
    overruled: str | None = None  # the declared charset, if it was corrected
    is_shell: int = 0
    kind: str | None = None
    has_items: int = 0
    language: str | None = None
    heading: bytes | None = None  # a digest of the heading and opening; near duplicates share it
    sketch: bytes | None = None  # the MinHash signature of the main content


class ContentsRow(NamedTuple):
    """The compressed columns of `contents` that a fetch fills, by their names."""

    record: bytes | None = None
    items: bytes | None = None
    notes: bytes | None = None


@dataclass(frozen=True, slots=True)
class Stored:
    """The fetch produced a record or items to store."""

    page: PageRow
    contents: ContentsRow


@dataclass(frozen=True, slots=True)
class Unchanged:
    """The server has confirmed that the stored page is current."""

    etag: str | None = None  # replaces the stored one, as RFC 9111 section 4.3.4 requires


@dataclass(frozen=True, slots=True)
class Redirect:
    """The URL redirects to `target`."""

    target: str
    is_permanent: bool
    from_public_address: bool = True
    request: bytes = b""  # the serialized request for `target`


@dataclass(frozen=True, slots=True)
class Sitemap:
    """The URL is a sitemap that lists other `sitemaps` and `pages`."""

    sitemaps: list[str]
    pages: list[str]


@dataclass(frozen=True, slots=True)
class Retry:
    """The URL returns to the queue, and is due after `delay` seconds."""

    delay: float = 0
    uses_attempt: bool = False  # whether it counts towards the URL's `attempts`
    is_deprioritized: bool = False  # whether it moves to the end of its host's queue


@dataclass(frozen=True, slots=True)
class Failed:
    """The fetch failed for `reason`. `removes_page` deletes the stored page, as a 404 does."""

    reason: str
    detail: str | None = None
    removes_page: bool = False


@dataclass(frozen=True, slots=True)
class Skipped:
    """The URL gives no record by rule, for `reason`. `removes_page` deletes the stored page."""

    reason: str
    detail: str | None = None
    removes_page: bool = False


PageOutcome = Stored | Unchanged | Redirect | Sitemap | Retry | Failed | Skipped


class HostStatus(Enum):
    """What the result of a fetch indicates about its host."""

    UNKNOWN = auto()
    OK = auto()
    SERVER_ERROR = auto()  # for this and the next two, the cause may be the page or the host
    OVERLOADED = auto()
    TIMEOUT = auto()
    UNREACHABLE = auto()
    DOWN = auto()  # a temporary failure of all its pages
    PERMANENT_FAILURE = auto()


class HostFeedback(NamedTuple):
    """The input of `Host.record_result`. All durations are in seconds."""

    status: HostStatus = HostStatus.UNKNOWN
    latency: float = 0
    wait: float = 0  # before its next request
    delay: float = 0  # between all of its requests
    reason: str | None = None  # the reason for its queued URLs, if the host is abandoned
    detail: str | None = None
    passed_health_check: bool = False  # this page failed, but `health_check_url` then succeeded


@dataclass(slots=True)
class PageLinks:
    """The outgoing links of a page."""

    known: list[str] = field(default_factory=list)  # this worker has submitted them before
    new: dict[str, bytes] = field(default_factory=dict)  # each with its serialized request
    refused: dict[str, SkipReason] = field(default_factory=dict)
    sitemaps: list[str] = field(default_factory=list)

    @property
    def followed_urls(self) -> list[str]:
        """The known and the new URLs."""
        return [*self.known, *self.new]


class FetchResult(NamedTuple):
    """All that a worker commits for `lease`."""

    lease: Lease
    outcome: PageOutcome
    links: PageLinks
    feedback: HostFeedback
    fetched_at: str
    novelty: NoveltyResult = NoveltyResult()
