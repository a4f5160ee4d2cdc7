"""Find the staged results that would lose a stored page, and decide which are an outage."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from weightcrawl.frontier.refresh.control_requests import get_control_url
from weightcrawl.frontier.refresh.notices import (
    NoticeDetector,
    NoticeEvidence,
    is_content_lost,
    is_much_shorter,
    matches_control,
)
from weightcrawl.frontier.refresh.record_text import RecordText
from weightcrawl.frontier.refresh.staged_pages import PageRef, StagedPageReader
from weightcrawl.frontier.refresh.text_diff import TextDiff, compare_texts
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.schema import DONE, Outcome

# Leased after the rechecks, and before any other URL.
HEALTH_CHECK_RANK = -1_999_999
# A host has an outage if it loses this share of its pages, and at least this many or all.
OUTAGE_SHARE = 1 / 3
MIN_OUTAGE_PAGE_COUNT = 5
# Pages that are compared with each other, which bounds memory.
_WINDOW_SIZE = 1000
# Share of its content that a page must lose for a notice found on other pages to count.
_MIN_KNOWN_NOTICE_LOSS = 0.2
# Characters of a notice that a message quotes.
_EXCERPT_LENGTH = 60
# Removals that the server states explicitly, so that those of one directory are applied.
_DELETION_REASONS = ("http_404", "http_410")
_EXPLICIT_REASONS = (*_DELETION_REASONS, "robots")


@dataclass(slots=True)
class HostAssessment:
    """The suspect results of one host, as ids of `urls`."""

    checked_count: int = 0  # stored pages that gave a result
    unchanged_id: int | None = None
    rewritten_ids: list[int] = field(default_factory=list)  # they lost their content
    shortened_ids: list[int] = field(default_factory=list)  # rewritten, and much shorter
    probable_notice_ids: list[int] = field(default_factory=list)  # held only in an outage
    removed_ids: list[int] = field(default_factory=list)
    held_ids: set[int] = field(default_factory=set)
    new_notice_ids: list[int] = field(default_factory=list)
    shortened_url: str | None = None  # a rewritten page for which a control request may decide
    removal_example: str | None = None
    probable_notice_example: str | None = None
    has_only_deletions: bool = True
    evidence: str | None = None
    has_outage: bool = False

    def hold_page(self, page_id: int, evidence: str | None) -> None:
        """Hold back `page_id`. The first `evidence` is the one that is reported."""
        self.held_ids.add(page_id)
        self.evidence = self.evidence or evidence


def assess_refresh(transaction: FrontierTransaction) -> dict[str, HostAssessment]:
    """Return the hosts with suspect results in the run of `transaction`. It changes no row."""
    transaction.db.extend_idle_timeout()
    return _RefreshAssessor(transaction).assess_hosts()


class _RefreshAssessor:
    def __init__(self, transaction: FrontierTransaction) -> None:
        self._transaction = transaction
        self._db = transaction.db
        self._reader = StagedPageReader(transaction)
        self._detector = NoticeDetector()
        self._hosts = defaultdict[str, HostAssessment](HostAssessment)
        self._window: list[tuple[PageRef, TextDiff]] = []
        self._removed_by_directory = defaultdict[tuple[str, str], list[int]](list)
        self._redirect_targets: dict[int, int] = {}
        self._checked_count = 0

    def assess_hosts(self) -> dict[str, HostAssessment]:
        for page, diff, removal_reason, target_id in self._reader.iter_changes():
            if diff is None:
                self._add_removal(page, removal_reason or "", target_id)
            elif is_content_lost(diff):
                self._window.append((page, diff))
                if len(self._window) == _WINDOW_SIZE:
                    self._classify_window()
            else:
                self._detector.observe_edit(diff)
        self._classify_window()
        if self._detector.has_notices:
            self._find_known_notices()
        if self._hosts:
            self._count_checked_pages()
            self._find_removed_directories()
            self._find_outages()
        return dict(self._hosts)

    def _add_removal(self, page: PageRef, reason: str, target_id: int | None) -> None:
        host = self._hosts[page.host]
        host.removed_ids.append(page.id)
        host.removal_example = host.removal_example or f"{page.url} gives {reason}"
        host.has_only_deletions &= reason in _DELETION_REASONS
        if target_id is not None:
            self._redirect_targets[page.id] = target_id
        if reason not in _EXPLICIT_REASONS:
            self._removed_by_directory[page.host, _get_directory(page.url)].append(page.id)

    def _classify_window(self) -> None:
        diffs = [diff for _, diff in self._window]
        results = self._detector.classify_diffs(diffs), self._detector.find_probable_notices(diffs)
        for (page, diff), evidence, is_probable in zip(self._window, *results, strict=True):
            host = self._hosts[page.host]
            host.rewritten_ids.append(page.id)
            if is_probable and not evidence:
                host.probable_notice_ids.append(page.id)
                host.probable_notice_example = _describe_notice(
                    page, diff, NoticeEvidence.SHARED_TEXT
                )
            if not evidence and is_much_shorter(diff):
                host.shortened_ids.append(page.id)
                host.shortened_url = host.shortened_url or page.url
                evidence = self._compare_with_control(page, diff)
            if evidence:
                host.hold_page(page.id, _describe_notice(page, diff, evidence))
        self._window.clear()

    def _compare_with_control(self, page: PageRef, diff: TextDiff) -> NoticeEvidence | None:
        control = self._reader.read_staged_text(get_control_url(page.url))
        if control and matches_control(diff, compare_texts(RecordText(page.url), control)):
            return NoticeEvidence.CONTROL_REQUEST
        return None

    def _find_known_notices(self) -> None:
        """Find the notices on new pages, in other windows, and on pages that keep more text."""
        for page, diff, *_ in self._reader.iter_changes(self._get_held_ids()):
            if diff is None or diff.lost_share < _MIN_KNOWN_NOTICE_LOSS:
                continue
            if self._detector.matches_known_notice(diff):
                evidence = _describe_notice(page, diff, NoticeEvidence.SHARED_TEXT)
                self._hosts[page.host].hold_page(page.id, evidence)
        for page, diff in self._reader.iter_new_pages():
            if self._detector.matches_known_notice(diff):
                self._hosts[page.host].new_notice_ids.append(page.id)

    def _get_held_ids(self) -> set[int]:
        return {page_id for host in self._hosts.values() for page_id in host.held_ids}

    def _count_checked_pages(self) -> None:
        """A page that failed keeps its record, and is evidence only if its status was 2xx."""
        for origin, count, unchanged_id in self._db.query(
            f"""SELECT host, count(*), min(CASE WHEN outcome = '{Outcome.UNCHANGED}' THEN id END)
            FROM urls JOIN pages USING (id) WHERE run = ? AND state = {DONE}
            AND (outcome <> '{Outcome.FAILED}' OR substr(reason, 1, 6) = 'http_2') GROUP BY host""",
            self._transaction.run,
        ):
            self._checked_count += count
            if host := self._hosts.get(origin):
                host.checked_count, host.unchanged_id = count, unchanged_id

    def _find_removed_directories(self) -> None:
        """Hold back a directory in which every stored page is removed without a 404 or 410."""
        directories = {
            key: ids
            for key, ids in self._removed_by_directory.items()
            if len(ids) >= MIN_OUTAGE_PAGE_COUNT
        }
        if not directories:
            return
        page_counts = Counter(
            key
            for page in self._reader.iter_checked_pages()
            if (key := (page.host, _get_directory(page.url))) in directories
        )
        for (origin, directory), ids in directories.items():
            if len(ids) >= page_counts[origin, directory]:
                for page_id in ids:
                    self._hosts[origin].hold_page(page_id, self._hosts[origin].removal_example)

    def _find_outages(self) -> None:
        hosts = self._hosts
        held_ids = self._get_held_ids()
        removed_count = sum(len(host.removed_ids) for host in hosts.values())
        is_crawl_wide = _is_outage(removed_count, self._checked_count)
        health_checks: dict[int, str] = dict(
            self._db.query(
                f"SELECT id, url FROM urls WHERE run = ? AND rank = {HEALTH_CHECK_RANK}",
                self._transaction.run,
            )
        )
        for host in hosts.values():
            for page_id in host.removed_ids:
                if self._redirect_targets.get(page_id) in held_ids:
                    host.hold_page(page_id, host.removal_example)
            lost_ids = host.held_ids.union(host.removed_ids, host.probable_notice_ids)
            # A 404 for the only page of a host is a deletion, unless many hosts give one.
            is_deletion = len(lost_ids) == len(host.removed_ids) == 1 and host.has_only_deletions
            host.has_outage = _is_outage(len(lost_ids), host.checked_count) and (
                is_crawl_wide or not is_deletion
            )
            suspect_ids = (*lost_ids, *host.shortened_ids)
            if url := next(filter(None, map(health_checks.get, suspect_ids)), None):
                host.has_outage = True
                host.evidence = f"{url} was unchanged a moment before it was lost too"
            if host.has_outage:
                for page_id in suspect_ids:
                    host.hold_page(page_id, host.probable_notice_example or host.removal_example)


def _is_outage(lost_count: int, checked_count: int) -> bool:
    min_count = max(min(MIN_OUTAGE_PAGE_COUNT, checked_count), checked_count * OUTAGE_SHARE, 1)
    return lost_count >= min_count


def _get_directory(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[0]


def _describe_notice(page: PageRef, diff: TextDiff, evidence: NoticeEvidence) -> str:
    excerpt = " ".join(diff.gained_text.split())[:_EXCERPT_LENGTH]
    return f"{page.url} {evidence}: {excerpt!r}" if excerpt else f"{page.url} {evidence}"
