"""Write fetch results. A page's record, outcome and links are committed atomically."""

from typing import NamedTuple

from weightcrawl.frontier.change_detection import PreviousPage, has_changed
from weightcrawl.frontier.discovery import (
    LAST_RANK,
    DiscoveredUrl,
    add_urls,
    get_redirect_provenance,
    load_stored_links,
    refuse_urls,
    truncate_url,
)
from weightcrawl.frontier.page_writer import PageWriter
from weightcrawl.frontier.results import (
    Failed,
    FetchResult,
    Redirect,
    Retry,
    Sitemap,
    Skipped,
    Stored,
    Unchanged,
)
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.frontier.traps.pattern_stats import CompletedFetch, record_pattern_stats
from weightcrawl.store.database import Row, to_storable_text
from weightcrawl.store.schema import DONE, STORED, URL_PROVENANCE, Outcome
from weightcrawl.store.url_states.fetching import complete_urls, fail_redirect, retry_urls
from weightcrawl.store.url_states.queueing import requeue_with_redirects
from weightcrawl.urls.canonical import get_origin, get_site
from weightcrawl.urls.policy import Provenance, SkipReason

_MAX_DETAIL_LENGTH = 500  # characters; bounds the size of a row of `urls`


class _PreviousState(NamedTuple):
    """The stored state of a leased URL, before its result is written."""

    outcome: str | None
    page: PreviousPage | None
    provenance: Provenance  # may have a lower depth than when it was leased


class ResultWriter:
    """Writes one batch of results in `transaction`."""

    def __init__(self, transaction: FrontierTransaction) -> None:
        self._transaction = transaction
        self._db = transaction.db
        self._page_writer = PageWriter(transaction)
        self._completed_rows: list[Row] = []
        self._retry_rows: list[Row] = []
        self._unchanged_ids: set[int] = set()  # pages that were downloaded again, unchanged
        self._discovered: list[DiscoveredUrl] = []
        self._refused: list[tuple[DiscoveredUrl, SkipReason]] = []

    def write_results(self, results: list[FetchResult]) -> int:
        """Write `results`, and return how many were written. An expired lease is ignored."""
        transaction = self._transaction
        transaction.lock_hosts(
            origin for result in results for origin in self._get_affected_hosts(result)
        )
        rows = self._db.query(
            f"""SELECT urls.id, worker, outcome, pages.id, digest, content_digest, fingerprint,
                fetched_at, {URL_PROVENANCE}
            FROM urls LEFT JOIN pages ON pages.id = urls.id WHERE urls.id IN ?""",
            [result.lease.id for result in results],
        )
        states_by_lease = {
            row[:2]: _PreviousState(
                row[2], None if row[3] is None else PreviousPage(*row[3:8]), Provenance(*row[8:])
            )
            for row in rows
        }
        valid_results = [
            (result, previous_state)
            for result in results
            if (previous_state := states_by_lease.get((result.lease.id, result.lease.worker)))
        ]
        for result, previous_state in valid_results:
            self._add_result(result, previous_state)
            transaction.hosts[result.lease.host].record_result(
                result, transaction.now, transaction.config.politeness
            )
        self._flush_rows()
        completed = [
            CompletedFetch(
                result, previous_state.provenance, result.lease.id in self._unchanged_ids
            )
            for result, previous_state in valid_results
        ]
        record_pattern_stats(transaction, completed)
        for result, previous_state in valid_results:
            if isinstance(result.outcome, Redirect):
                self._follow_redirect(result, result.outcome, previous_state.provenance)
        add_urls(transaction, self._discovered)
        refuse_urls(transaction, self._refused)
        return len(valid_results)

    def _get_affected_hosts(self, result: FetchResult) -> set[str]:
        """Return the origins to lock for `result`. One sorted lock request avoids deadlocks."""
        lease = result.lease
        in_scope = self._transaction.policy.is_in_scope
        link_origins = set(map(get_origin, result.links.new)) - {lease.host}
        return {
            lease.host,
            *(origin for origin in link_origins if in_scope(f"{origin}/", lease.provenance.seed)),
        }

    def _add_result(self, result: FetchResult, previous_state: _PreviousState) -> None:
        """Buffer the rows and links that the outcome of `result` produces."""
        lease, outcome = result.lease, result.outcome
        reason = detail = target = None
        match outcome:
            case Retry():
                due_at = self._transaction.now + outcome.delay
                rank = LAST_RANK if outcome.is_deprioritized else None
                self._retry_rows.append((int(outcome.uses_attempt), due_at, rank, lease.id))
                return
            case Stored():
                url_outcome = self._detect_change(result, outcome, previous_state.page)
                self._page_writer.store_page(
                    result, outcome, previous_state.provenance, url_outcome is Outcome.CHANGED
                )
            case Unchanged():
                url_outcome = Outcome.UNCHANGED
                self._page_writer.confirm_page(result)
            case Redirect():
                url_outcome = Outcome.REDIRECTED
                target = truncate_url(outcome.target)
                # A temporary redirect, as to a login or maintenance page, keeps the stored page.
                if target != lease.url and (outcome.is_permanent or self._transaction.config.force):
                    self._page_writer.remove_page(result)
            case Sitemap():
                url_outcome = Outcome.SITEMAP
            case Failed() | Skipped():
                url_outcome = Outcome.FAILED if isinstance(outcome, Failed) else Outcome.SKIPPED
                reason = outcome.reason
                detail = outcome.detail and to_storable_text(outcome.detail, _MAX_DETAIL_LENGTH)
                if outcome.removes_page:
                    self._page_writer.remove_page(result)
                    if previous_state.page or previous_state.outcome == Outcome.GONE:
                        url_outcome = Outcome.GONE
                elif isinstance(outcome, Skipped):
                    self._page_writer.store_links(result)
                elif previous_state.page:  # its descendants keep their depths while it fails
                    self._discovered += load_stored_links(
                        self._transaction, lease.id, lease.url, previous_state.provenance
                    )
        if url_outcome in STORED:
            self._transaction.stored += 1
        self._completed_rows.append((url_outcome.value, reason, detail or None, target, lease.id))
        self._add_links(result, previous_state.provenance)

    def _detect_change(
        self, result: FetchResult, stored: Stored, previous: PreviousPage | None
    ) -> Outcome:
        if previous is None:
            return Outcome.NEW
        if has_changed(self._db, previous, stored, result.fetched_at):
            return Outcome.CHANGED
        self._unchanged_ids.add(previous.id)
        return Outcome.UNCHANGED

    def _add_links(self, result: FetchResult, provenance: Provenance) -> None:
        url, links, outcome = result.lease.url, result.links, result.outcome
        sitemaps = links.sitemaps
        page_urls = []
        if isinstance(outcome, Sitemap):
            sitemaps, page_urls = outcome.sitemaps, outcome.pages
        if sitemaps or page_urls:
            entry_provenance = Provenance(0, url, provenance.seed, provenance.seed_origin)
            self._discovered += [
                DiscoveredUrl(link, entry_provenance._replace(is_sitemap=1)) for link in sitemaps
            ]
            self._discovered += [DiscoveredUrl(link, entry_provenance, b"") for link in page_urls]
        suspicion = provenance.low_novelty_depth + 1 if result.novelty.is_low_novelty else 0
        link_provenance = provenance.derive_for_link(url, suspicion)
        self._discovered += [
            DiscoveredUrl(link, link_provenance, request) for link, request in links.new.items()
        ]
        self._refused += [
            (DiscoveredUrl(link, link_provenance), reason) for link, reason in links.refused.items()
        ]
        if provenance != result.lease.provenance:
            # The page got a shorter path during its fetch, which its known links inherit too.
            self._discovered += [DiscoveredUrl(link, link_provenance) for link in links.known]

    def _flush_rows(self) -> None:
        complete_urls(self._db, self._completed_rows)
        retry_urls(self._db, self._retry_rows)
        self._page_writer.flush_rows()

    def _follow_redirect(
        self, result: FetchResult, redirect: Redirect, provenance: Provenance
    ) -> None:
        """Queue the target of `redirect`, or fail `result` for a loop or too many redirects."""
        url = result.lease.url
        target = redirect.target
        chain = self._load_redirect_chain(target)
        if provenance.redirects >= self._transaction.config.max_redirects:
            self._fail_redirect(result, "too_many_redirects")
        elif url not in chain[:-1]:
            target_provenance = get_redirect_provenance(url, provenance, target)
            # A public server must not pass the seed's login and private access to another site.
            seed_origin = provenance.seed_origin
            if redirect.from_public_address and get_site(target) != get_site(seed_origin):
                target_provenance = target_provenance._replace(seed_origin="")
            self._discovered.append(DiscoveredUrl(target, target_provenance, redirect.request))
            final_url = chain[-1] if url == provenance.seed else ""
            self._page_writer.add_redirect(result, truncate_url(target), final_url)
        # Some sites set a cookie in a redirect cycle, so retry a cycle once with cookies.
        elif self._db.query("SELECT 1 FROM urls WHERE url = ? AND follow_redirects = 0", target):
            self._transaction.lock_hosts([get_origin(target)])
            requeue_with_redirects(self._db, target)
            if target != url:
                self._page_writer.add_redirect(result, target, "")
        else:
            self._fail_redirect(result, "redirect_loop")

    def _load_redirect_chain(self, url: str) -> list[str]:
        """Return `url` and its redirect targets in this run, up to the last or a repeated one."""
        chain = [url]
        while chain[-1] not in chain[:-1] and (
            target := self._db.fetch_scalar(
                f"SELECT redirect FROM urls WHERE url = ? AND run = ? AND state = {DONE}",
                chain[-1],
                self._transaction.run,
            )
        ):
            chain.append(target)
        return chain

    def _fail_redirect(self, result: FetchResult, reason: str) -> None:
        fail_redirect(self._db, result.lease.id, reason)
        self._db.query("DELETE FROM staged WHERE id = ?", result.lease.id)
