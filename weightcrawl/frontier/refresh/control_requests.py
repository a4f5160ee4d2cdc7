"""Request a nonexistent URL beside a page. A notice for all URLs is served there too."""

from weightcrawl.frontier.results import FetchResult, PageLinks
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.url_states.finalizing import delete_stale_url, delete_urls
from weightcrawl.store.url_states.queueing import insert_sibling_url
from weightcrawl.traps.results import NoveltyResult
from weightcrawl.urls.policy import SkipReason

_CONTROL_NAME = "weightcrawl-control-7f3a9c1e"


def get_control_url(url: str) -> str:
    """Return the nonexistent URL in the directory of `url`."""
    directory = url.partition("#")[0].partition("?")[0].rpartition("/")[0]
    return f"{directory}/{_CONTROL_NAME}"


def queue_control_request(transaction: FrontierTransaction, url: str, rank: int) -> None:
    """Queue the control URL of the stored page `url` at `rank`. Its host must be locked."""
    control_url = get_control_url(url)
    if transaction.policy.get_exclusion_reason(control_url) is SkipReason.DENIED:
        return
    # An abandoned run leaves its row behind.
    delete_stale_url(transaction.db, control_url, transaction.run)
    # With `redirects` at the limit, a redirect of the control URL is not followed.
    redirects = transaction.config.max_redirects
    insert_sibling_url(transaction.db, control_url, url, rank, redirects)


def strip_control_links(result: FetchResult) -> FetchResult:
    """Return `result`, without links and trap statistics if it is that of a control request."""
    if not result.lease.url.endswith(_CONTROL_NAME):
        return result
    return result._replace(links=PageLinks(), novelty=NoveltyResult())


def delete_control_requests(transaction: FrontierTransaction) -> None:
    """Delete the control URLs, so that they are in no feed or report."""
    select_ids = "SELECT id FROM urls WHERE url LIKE ?"
    url_pattern = f"%/{_CONTROL_NAME}"
    transaction.db.query(f"DELETE FROM staged WHERE id IN ({select_ids})", url_pattern)
    delete_urls(transaction.db, select_ids, url_pattern)
