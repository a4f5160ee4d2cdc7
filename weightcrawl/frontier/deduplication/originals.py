"""Split a group of similar pages into originals and their duplicates, by their stored records."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from weightcrawl.frontier.deduplication.coverage import ComparedPage, is_covered
from weightcrawl.store.database import Database
from weightcrawl.store.serialization import compute_digest, deserialize_json
from weightcrawl.traps.url_patterns import ParsedUrl

# Originals that a page is compared with for each lookup key, which keeps the time linear.
MAX_ORIGINALS_PER_KEY = 4
# Parsed records in memory: enough for all of the comparisons of one page.
CACHED_RECORD_COUNT = 64
# Pages on each side of a URL, in sorted order, that are searched for its template.
NEIGHBOR_COUNT = 20
# Unrelated pages that must all have a line for it to be template, if the site has that many.
TEMPLATE_SAMPLE_SIZE = 6
# Fields that differ between copies, because they hold resolved URLs.
_URL_FIELDS = ("links", "markdown", "canonical", "file")


class DuplicateCandidate(NamedTuple):
    """The columns of a stored page that may be a duplicate or an original."""

    id: int
    url: str
    is_selected: bool
    depth: int
    language: str | None
    fingerprint: bytes | None
    heading: bytes | None
    signature: bytes | None  # MinHash; the column `sketch`
    digest: bytes
    canonical: str | None


class _ComparedContents(NamedTuple):
    page: ComparedPage
    items_digest: bytes


class OriginalFinder:
    """Compares candidates by their records and items in `db`."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._get_contents = lru_cache(CACHED_RECORD_COUNT)(self._read_contents)

    def find_originals(self, group: list[DuplicateCandidate]) -> dict[int, str]:
        """Return the URL of each duplicate's original, by the duplicate's id.

        `group` is in order of preference. A page is compared only with earlier pages that are not
        duplicates themselves, so no text is lost along a chain of near copies.
        """
        original_urls: dict[int, str] = {}
        originals = defaultdict[Hashable, list[DuplicateCandidate]](list)
        # The latest page with each body, and its original or itself.
        by_fingerprint: dict[bytes | None, tuple[DuplicateCandidate, DuplicateCandidate]] = {}
        unindexed: list[
            DuplicateCandidate
        ] = []  # most groups are exact copies, and need no lookup keys
        for page in group:
            same_body_page, original = by_fingerprint.get(page.fingerprint, (None, page))
            if same_body_page is None or not self._has_same_record(page, same_body_page):
                for earlier in unindexed:
                    for key in (earlier.url, *self._get_lookup_keys(earlier)):
                        if len(originals[key]) < MAX_ORIGINALS_PER_KEY:
                            originals[key].append(earlier)
                unindexed.clear()
                keys = (page.canonical, *self._get_lookup_keys(page)) if originals else ()
                others = dict.fromkeys(other for key in keys for other in originals.get(key, ()))
                original = next(filter(partial(self._is_duplicate, page), others), page)
                by_fingerprint[page.fingerprint] = page, original
            if original is page:
                unindexed.append(page)
            else:
                original_urls[page.id] = original.url
        return original_urls

    def _read_contents(self, page_id: int) -> _ComparedContents:
        [(url, record, items, fetched_at)] = self._db.query(
            """SELECT url, record, items, pages.fetched_at
            FROM urls JOIN pages USING (id) JOIN contents USING (id) WHERE id = ?""",
            page_id,
        )
        page = ComparedPage(url, deserialize_json(record) if record else {}, fetched_at)
        return _ComparedContents(page, compute_digest(items) if items else b"")

    def _has_same_record(self, page: DuplicateCandidate, other: DuplicateCandidate) -> bool:
        if page.digest == other.digest:
            return True
        first, second = self._get_contents(page.id), self._get_contents(other.id)
        ignored = dict.fromkeys(_URL_FIELDS)
        records = [{**contents.page.source.record, **ignored} for contents in (first, second)]
        return records[0] == records[1] and first.items_digest == second.items_digest

    def _get_lookup_keys(self, candidate: DuplicateCandidate) -> tuple[Hashable, ...]:
        """Return keys that a page shares with its likely originals, the most specific first."""
        page, items_digest = self._get_contents(candidate.id)
        main_content = compute_digest("\n".join(page.main_lines).encode())
        all_text = compute_digest("\n".join(sorted(page.all_lines)).encode())
        return (
            (main_content, all_text, candidate.heading, items_digest),
            (main_content, ParsedUrl(candidate.url).remove_tokens()),
            main_content,
            "any original",
        )

    def _is_duplicate(self, page: DuplicateCandidate, original: DuplicateCandidate) -> bool:
        contents, original_contents = self._get_contents(page.id), self._get_contents(original.id)
        if contents.items_digest not in (b"", original_contents.items_digest):
            return False
        urls = {ParsedUrl(candidate.url).remove_tokens() for candidate in (page, original)}
        return is_covered(
            contents.page,
            original_contents.page,
            is_alias=page.canonical == original.url or len(urls) == 1,
            get_template=partial(self._find_template, page),
        )

    @cached_property
    def _pages_by_template(self) -> dict[str, list[tuple[str, int, bytes | None]]]:
        """The URL, id and heading of each page, sorted, by `_get_template_key`."""
        pages = defaultdict(list)
        for row in sorted(
            self._db.query("SELECT url, id, heading FROM pages JOIN urls USING (id)")
        ):
            pages[_get_template_key(row[0])].append(row)
        return pages

    def _find_template(self, page: DuplicateCandidate) -> frozenset[str]:
        """Return the lines that `page` shares with all nearby pages that have other headings."""
        pages = self._pages_by_template[_get_template_key(page.url)]
        index = bisect_left(pages, (page.url,))
        indexes = range(max(index - NEIGHBOR_COUNT, 0), min(index + NEIGHBOR_COUNT, len(pages)))
        nearest_first = (pages[other] for other in sorted(indexes, key=lambda i: abs(i - index)))
        ids_by_heading: dict[bytes | None, int] = {}
        for _, page_id, heading in nearest_first:
            if heading != page.heading:
                ids_by_heading.setdefault(heading, page_id)
        sample_ids = list(ids_by_heading.values())[:TEMPLATE_SAMPLE_SIZE]
        lines = [self._get_contents(page_id).page.all_lines for page_id in sample_ids]
        return frozenset.intersection(*lines) if lines else frozenset()


def _get_template_key(url: str) -> str:
    """Return what the URLs of one template have in common: top directory and parameter names."""
    address = ParsedUrl(url)
    top_directory, separator, _ = address.path[1:].partition("/")
    return (
        f"{address.origin}/{top_directory if separator else ''}?{sorted(address.parameter_names)}"
    )
