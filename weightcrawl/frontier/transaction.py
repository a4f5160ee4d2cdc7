"""The configuration of the frontier, and the state that the steps of a transaction share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from weightcrawl.frontier.politeness import HOST_COLUMNS, Host, PolitenessConfig
from weightcrawl.store.database import LEASE_SECONDS, Database, Row, format_timestamp
from weightcrawl.store.schema import LEASED, QUEUED
from weightcrawl.store.versions import VERSIONS_PER_TICK
from weightcrawl.traps.rules import TrapRules
from weightcrawl.urls.policy import LinkPolicy

_THROTTLING_COLUMNS = tuple(
    name for name in HOST_COLUMNS if name not in ("origin", "next_rank", "leased")
)
_SAVE_HOST = f"""UPDATE hosts SET {", ".join(f"{name} = ?" for name in _THROTTLING_COLUMNS)},
    next_rank = (SELECT min(rank) FROM urls WHERE state = {QUEUED} AND host = origin),
    leased = (SELECT count(*) FROM urls WHERE state = {LEASED} AND host = origin AND is_fetched = 0)
    WHERE origin = ?"""
_get_host_values = attrgetter(*_THROTTLING_COLUMNS, "origin")


@dataclass(frozen=True)
class FrontierConfig:
    """The arguments and settings of a crawl that the frontier uses."""

    job_id: str  # only the same job may resume or join a run
    format_2_job_id: str = ""  # what release 0.2.0 stored for the same job
    markdown: str = "off"  # stored, as the default of the next run
    policy: LinkPolicy = field(default_factory=LinkPolicy)
    politeness: PolitenessConfig = field(default_factory=PolitenessConfig)
    traps: TrapRules = field(default_factory=TrapRules)
    extraction_hash: str = ""  # a digest of the code and settings that produce records
    revalidates: bool = True  # whether conditional requests are sent for stored pages
    source_id: str = ""  # identifies the list of seeds
    weights: dict[str, float] = field(default_factory=dict)
    max_pages: int | None = None
    fresh: bool = False
    force: bool = False
    prune: bool = False
    is_private: bool = False
    max_redirects: int = 20
    lease_seconds: float = LEASE_SECONDS


class FrontierTransaction:
    """The run's state at the start of one transaction, and the hosts that it has locked.

    A URL's row changes only under its host's lock, so workers on different hosts never wait for
    each other. The row of `crawl` changes only in an exclusive transaction.
    """

    def __init__(self, db: Database, config: FrontierConfig) -> None:
        self.db = db
        self.config = config
        self.policy = config.policy
        self.run, self.phase, self.stored, self.is_staging, self.is_fresh, self.now = db.query(
            f"SELECT run, phase, stored, is_staging, fresh, {db.clock} FROM crawl"
        )[0]
        self.tick = 0  # set by `workers.record_heartbeat`, before any page is changed
        self.hosts: dict[str, Host] = {}  # the locked hosts, by origin
        self._unsaved_origins: set[str] = set()

    @property
    def timestamp(self) -> str:
        """The start time of the transaction, in ISO 8601."""
        return format_timestamp(self.now)

    @property
    def first_version(self) -> int:
        """The base version: a page that changes in this transaction gets it plus the page's id."""
        return self.tick * VERSIONS_PER_TICK

    def mark_changed(self, page_ids: Iterable[int]) -> None:
        """Give `page_ids` a new version and their current provenance, so readers reload them."""
        if page_ids := list(page_ids):
            self.db.query(
                """UPDATE pages SET version = ? + pages.id,
                    depth = urls.depth, parent = urls.parent, seed = urls.seed
                FROM urls WHERE urls.id = pages.id AND pages.id IN ?""",
                self.first_version,
                page_ids,
            )

    def lock_hosts(self, origins: Iterable[str]) -> bool:
        """Lock the rows of `origins`, creating missing ones. Call it before changing their URLs.

        Return True if any of them was not locked yet.
        """
        origins = set(origins)
        self._unsaved_origins |= origins
        if not (unlocked_origins := sorted(origins.difference(self.hosts))):
            return False
        select_for_update = (
            f"SELECT {', '.join(HOST_COLUMNS)} FROM hosts WHERE origin IN ?"
            " ORDER BY origin FOR UPDATE"
        )
        self.register_locked_hosts(self.db.query(select_for_update, unlocked_origins))
        if new_origins := [origin for origin in unlocked_origins if origin not in self.hosts]:
            self.db.execute_many(
                "INSERT INTO hosts (origin, slots) VALUES (?, ?) ON CONFLICT DO NOTHING",
                [(origin, self.config.politeness.initial_slots) for origin in new_origins],
            )
            self.register_locked_hosts(self.db.query(select_for_update, new_origins))
        return True

    def register_locked_hosts(self, rows: list[Row]) -> list[Host]:
        """Add `rows` of `HOST_COLUMNS`, which the caller has locked, to `hosts`; return them."""
        hosts = [Host(*row) for row in rows]
        self.hosts.update((host.origin, host) for host in hosts)
        return hosts

    def save_hosts(self) -> None:
        """Write the throttling state of changed hosts, and recompute `next_rank` and `leased`."""
        self.db.execute_many(
            _SAVE_HOST, [_get_host_values(self.hosts[origin]) for origin in self._unsaved_origins]
        )
        self._unsaved_origins.clear()
