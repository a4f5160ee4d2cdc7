"""Add discovered URLs to the queue, each at its minimum depth from a seed."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.database import Row, to_storable_text
from weightcrawl.store.schema import DONE, MAX_URL_LENGTH, REFUSED, STORED, Outcome, Phase
from weightcrawl.store.seeds import Seed
from weightcrawl.store.serialization import deserialize_links
from weightcrawl.store.url_states import queueing
from weightcrawl.traps.rules import get_queue_rank
from weightcrawl.urls.canonical import get_origin
from weightcrawl.urls.policy import Provenance, SkipReason

# A host's queue is ordered by rank, which is based on depth. These lie outside any real depth.
FIRST_RANK = -1_000_000
LAST_RANK = 1_000_000

_LATE_PHASES = (Phase.REVISITING, Phase.RECHECKING)
_MAX_LISTED_LENGTH = 4000  # characters of a seed's original text that are stored
_MAX_MALFORMED_KEY_LENGTH = 500  # characters of a malformed seed that serve as its indexed URL


class DiscoveredUrl(NamedTuple):
    """A URL to queue, with the path by which it was found."""

    url: str
    provenance: Provenance
    request: bytes | None = None  # serialized; None keeps the stored request of a known URL


class _UrlRow(NamedTuple):
    """The stored state of a known URL. The field names are columns of `urls`."""

    id: int
    run: int
    state: int
    depth: int
    seed: str
    is_sitemap: int
    is_provisional: int
    suspicion: int
    outcome: str | None
    redirect: str | None
    reason: str | None


_Matches = list[tuple[DiscoveredUrl, _UrlRow]]


def add_seeds(transaction: FrontierTransaction, seeds: Sequence[tuple[Seed, bytes]]) -> None:
    """Store the listings of `seeds`, each with its serialized request, and queue their URLs."""
    rows = []
    discovered = []
    refused = []
    for (url, raw_text, labels), request in seeds:
        listed = to_storable_text(raw_text, _MAX_LISTED_LENGTH)
        key = listed[:_MAX_MALFORMED_KEY_LENGTH] if url is None else truncate_url(url)
        if url is None:
            reason = SkipReason.MALFORMED if listed else SkipReason.EMPTY
            refused.append((DiscoveredUrl(key, Provenance(0, None, key, "")), reason))
        else:
            discovered.append(
                DiscoveredUrl(url, Provenance(0, None, key, get_origin(key)), request)
            )
        identity = blake2b(f"{key} {listed} {labels}".encode(), digest_size=16).digest()
        rows.append((identity, key, listed, labels, transaction.run, transaction.config.source_id))
    transaction.db.execute_many(
        "INSERT INTO listings (identity, url, listed, labels, run, source)"
        " VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (identity) DO UPDATE SET run = excluded.run, source = excluded.source",
        rows,
    )
    add_urls(transaction, discovered)
    refuse_urls(transaction, refused)


def add_urls(transaction: FrontierTransaction, discovered: list[DiscoveredUrl]) -> None:
    """Queue or refuse each of `discovered`, as the link policy decides.

    A shorter path to a finished page is propagated to the URLs that the page links to.
    """
    while discovered:
        admitted: dict[str, DiscoveredUrl] = {}
        refused: dict[str, tuple[DiscoveredUrl, SkipReason]] = {}
        for link in discovered:
            url, provenance, request = link
            if (
                stripped_url := transaction.policy.remove_ignored_params(url, provenance)
            ) is not url:
                link = DiscoveredUrl(url := stripped_url, provenance, request)
            if (previous := admitted.get(url)) and _get_distance(previous) <= _get_distance(link):
                if previous.provenance.low_novelty_depth and not provenance.low_novelty_depth:
                    admitted[url] = _without_suspicion(previous)
                continue
            if previous and not previous.provenance.low_novelty_depth:
                link = _without_suspicion(link)
            if reason := transaction.policy.get_skip_reason(url, provenance):
                refused.setdefault(url, (link, reason))
            else:
                admitted[url] = link
        discovered = _queue_urls(transaction, admitted) if admitted else []
        refuse_urls(transaction, refused.values())


def refuse_urls(
    transaction: FrontierTransaction, refused: Iterable[tuple[DiscoveredUrl, SkipReason]]
) -> None:
    """Record each URL of `refused` as skipped with its reason, unless it has a better outcome."""

    def get_reason(link: DiscoveredUrl, reason: SkipReason) -> SkipReason:
        """Prefer the policy's reason to `nofollow`: overriding that would not fetch `link`."""
        if reason is SkipReason.NOFOLLOW:
            return transaction.policy.get_skip_reason(link.url, link.provenance) or reason
        return reason

    run = transaction.run
    rows = [
        (
            truncate_url(link.url),
            run,
            get_reason(link, reason).value,
            link.request,
            *link.provenance,
        )
        for link, reason in refused
    ]
    queueing.insert_refused_urls(transaction.db, rows)


def load_stored_links(
    transaction: FrontierTransaction, url_id: int, url: str, provenance: Provenance
) -> list[DiscoveredUrl]:
    """Return the links that the page `url` with `url_id` had when it was last parsed.

    Their provenance is derived from the page's `provenance`.
    """
    outlinks = transaction.db.fetch_scalar(
        "SELECT coalesce((SELECT outlinks FROM staged WHERE id = ?),"
        " (SELECT outlinks FROM contents WHERE id = ?))",
        url_id,
        url_id,
    )
    link_provenance = provenance.derive_for_link(url)
    is_followed = outlinks and transaction.policy.depth != 0
    return (
        [DiscoveredUrl(link, link_provenance) for link in deserialize_links(outlinks)]
        if is_followed
        else []
    )


def get_redirect_provenance(url: str, provenance: Provenance, target: str) -> Provenance:
    """Return the provenance of `target`, to which `url` with `provenance` redirects.

    A redirect adds no depth. Only the redirect of a seed moves the scope.
    """
    seed = target if url == provenance.seed else provenance.seed
    return provenance._replace(seed=truncate_url(seed), redirects=provenance.redirects + 1)


def truncate_url(url: str) -> str:
    """Return `url`, truncated to the length that the database can index."""
    return url if len(url) <= MAX_URL_LENGTH else url[:MAX_URL_LENGTH] + "…"


def _get_distance(link: DiscoveredUrl) -> tuple[int, int, bool]:
    """Return a sort key by which the shortest path to a URL is the lowest."""
    url, provenance, _ = link
    return provenance.is_provisional, provenance.depth, url != provenance.seed


def _without_suspicion(link: DiscoveredUrl) -> DiscoveredUrl:
    """Reset `suspicion`: one link from a page with new content clears a URL."""
    return link._replace(provenance=link.provenance._replace(low_novelty_depth=0))


def _queue_urls(
    transaction: FrontierTransaction, admitted: dict[str, DiscoveredUrl]
) -> list[DiscoveredUrl]:
    """Write `admitted`. Return the links of the finished pages that got a shorter path."""
    db = transaction.db
    run = transaction.run
    new, requeued, moved, cleared = _classify_urls(transaction, admitted)
    changed = [*new, *(link for link, _ in (*requeued, *moved, *cleared))]
    if transaction.lock_hosts(get_origin(link.url) for link in changed) and db.is_remote:
        # Another worker may have changed these rows before their hosts were locked.
        changed_by_url = {link.url: link for link in changed}
        new, requeued, moved, cleared = _classify_urls(transaction, changed_by_url)

    def get_position(link: DiscoveredUrl) -> Row:
        """Return (rank, *provenance) for `link`."""
        url, provenance, _ = link
        # Before the late phases, a provisional link descends from a URL that a run has missed.
        if provenance.is_provisional and transaction.phase not in _LATE_PHASES:
            return FIRST_RANK, *provenance
        # Likely traps are deferred, except with `max_pages`, which needs strict depth order.
        if transaction.config.traps.page_threshold and transaction.config.max_pages is None:
            return get_queue_rank(url, provenance), *provenance
        return provenance.depth, *provenance

    new_rows = [
        (link.url, get_origin(link.url), run, link.request or None, *get_position(link))
        for link in new
    ]
    queueing.insert_queued_urls(db, new_rows)
    requeued_rows = [
        (get_origin(link.url), run, link.request, *get_position(link), row.id)
        for link, row in requeued
    ]
    queueing.requeue_known_urls(db, requeued_rows)
    moved_rows = [(link.request, *get_position(link), row.id) for link, row in moved]
    queueing.update_provenance(db, moved_rows)
    queueing.clear_suspicion(db, [(row.id,) for _, row in cleared])
    if not transaction.is_staging:
        transaction.mark_changed(row.id for _, row in moved if row.state == DONE)
    descendants = []
    for (url, provenance, _), row in moved:
        if row.state == DONE and row.outcome == Outcome.REDIRECTED and row.redirect:
            target_provenance = get_redirect_provenance(url, provenance, row.redirect)
            descendants.append(DiscoveredUrl(row.redirect, target_provenance))
        elif row.state == DONE:
            descendants += load_stored_links(transaction, row.id, url, provenance)
    return descendants


def _classify_urls(
    transaction: FrontierTransaction, admitted: dict[str, DiscoveredUrl]
) -> tuple[list[DiscoveredUrl], _Matches, _Matches, _Matches]:
    """Split `admitted` into URLs that are new, to requeue, on a shorter path, and cleared.

    A cleared URL keeps its path and loses its suspicion. URLs that need no change are omitted.
    """
    rows = transaction.db.query(
        f"SELECT url, {', '.join(_UrlRow._fields)} FROM urls WHERE url IN ?", list(admitted)
    )
    rows_by_url = {row[0]: _UrlRow(*row[1:]) for row in rows}
    new = []
    requeued = []
    moved = []
    cleared = []
    for url, link in admitted.items():
        provenance = link.provenance
        row = rows_by_url.get(url)
        if row is None:
            new.append(link)
        elif (
            row.reason == SkipReason.UNSAFE
            and row.run == transaction.run
            and url != provenance.seed
        ):
            continue  # another link to it had text such as "Log out"; this one may be an icon
        # Footers link to sitemaps, so one may have been queued as a page first.
        elif row.state == REFUSED or provenance.is_sitemap > row.is_sitemap:
            requeued.append((link, row))
        elif row.run < transaction.run:
            # Links from missed URLs queue only unknown URLs. Known ones wait for a real path.
            if not provenance.is_provisional or transaction.phase in _LATE_PHASES:
                requeued.append((link, row))
        elif _get_distance(link) < (row.is_provisional, row.depth, url != row.seed):
            moved.append((link if row.suspicion else _without_suspicion(link), row))
        elif row.suspicion and not provenance.low_novelty_depth and row.outcome not in STORED:
            cleared.append((link, row))
    return new, requeued, moved, cleared
