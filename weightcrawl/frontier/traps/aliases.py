"""Replace aliases: pages that were stored with a query parameter that is now ignored."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from weightcrawl.frontier.discovery import DiscoveredUrl, add_urls
from weightcrawl.frontier.publishing import delete_pages
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.frontier.traps.ignored_parameters import StoredUrlNormalizer
from weightcrawl.store.schema import PROVENANCE, STORED
from weightcrawl.store.serialization import deserialize_json
from weightcrawl.store.url_states.finalizing import mark_as_alias
from weightcrawl.traps.url_patterns import ParsedUrl
from weightcrawl.urls.policy import Provenance

# The record fields that are compared. Links are excluded, since they contain the parameter too.
_CONTENT_FIELDS = ("title", "description", "text", "data")


class _PageContent(NamedTuple):
    fingerprint: bytes | None
    record: bytes | None
    items: bytes | None


def queue_normalized_urls(transaction: FrontierTransaction) -> None:
    """Queue each alias without its ignored parameters, so that the two can be compared."""
    add_urls(transaction, [normalized for _, _, normalized in _iter_aliases(transaction)])


def delete_aliases(transaction: FrontierTransaction) -> None:
    """Delete each alias whose normalized URL has given the same content in this run."""
    for (page_id, url), url_pattern, normalized in list(_iter_aliases(transaction)):
        page = _load_page(transaction, url)
        normalized_page = _load_page(transaction, normalized.url)
        if page and normalized_page and _has_same_content(page, normalized_page):
            delete_pages(transaction, str(page_id))
            mark_as_alias(transaction.db, page_id, url_pattern)


def _load_page(transaction: FrontierTransaction, url: str) -> _PageContent | None:
    rows = transaction.db.query(
        """SELECT fingerprint, record, items FROM urls JOIN pages USING (id)
        JOIN contents USING (id) WHERE url = ? AND run = ? AND outcome IN ?""",
        url,
        transaction.run,
        [outcome.value for outcome in STORED],
    )
    return _PageContent(*rows[0]) if rows else None


def _has_same_content(page: _PageContent, other: _PageContent) -> bool:
    """Compare the complete content. A sample or a similarity score could miss a single fact."""
    if page.fingerprint is not None and page.fingerprint == other.fingerprint:
        return True
    content = _get_content(page)
    # Pages without text, such as scans, are equal only if their bodies are.
    return any(content) and content == _get_content(other)


def _get_content(page: _PageContent) -> list[Any]:
    record = deserialize_json(page.record) if page.record else {}
    return [*map(record.get, _CONTENT_FIELDS), page.items and deserialize_json(page.items)]


def _iter_aliases(
    transaction: FrontierTransaction,
) -> Iterator[tuple[tuple[int, str], str, DiscoveredUrl]]:
    """Yield ((id, URL), URL pattern, normalized URL) for each alias of this run."""
    if not (parameters := StoredUrlNormalizer(transaction)).hypotheses_by_origin:
        return
    for url_id, url, request, *provenance_values in transaction.db.query(
        f"""SELECT id, url, request, {PROVENANCE} FROM urls WHERE run = ? AND host IN ?
        AND outcome IN ? AND depth > 0""",
        transaction.run,
        list(parameters.hypotheses_by_origin),
        [outcome.value for outcome in STORED],
    ):
        provenance = Provenance(*provenance_values)
        if normalized := parameters.remove_ignored_parameters(
            ParsedUrl(url), provenance, request, include_unverified=True
        ):
            yield (
                (url_id, url),
                normalized.pattern,
                DiscoveredUrl(normalized.url, provenance, request),
            )
