"""Mark the pages whose text another page has too, the same way in any crawl order.

Fingerprints, MinHash signatures and canonical links only propose candidates. A page is marked
after its stored record has been compared with that of the page that it then points to.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import batched
from operator import attrgetter

from weightcrawl.extract.minhash import estimate_similarity, get_samples, sum_weights
from weightcrawl.frontier.deduplication.originals import DuplicateCandidate, OriginalFinder
from weightcrawl.frontier.publishing import record_departures
from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.database import Database
from weightcrawl.store.serialization import deserialize_links
from weightcrawl.traps.url_patterns import ParsedUrl

# The estimated share of main content that two pages need in common to be compared.
MIN_SIMILARITY = 0.5
# Bytes of main content. A page with less may differ in something else, such as an image.
MIN_CONTENT_SIZE = 100
# Near copies share at least one of this many of their longest sampled lines.
KEY_LINE_COUNT = 4
# Earlier signatures that one is compared with for each key line, which keeps the time linear.
MAX_PAGES_PER_KEY = 8
# Rows that one query reads, which bounds the memory.
ROWS_PER_STATEMENT = 2000
_URL_WORD = re.compile(r"[a-z]+")


class _DisjointSets:
    """Groups of candidates, as a union-find structure."""

    def __init__(self) -> None:
        self._parents: dict[DuplicateCandidate, DuplicateCandidate] = {}

    def _find_root(self, page: DuplicateCandidate) -> DuplicateCandidate:
        while (parent := self._parents.setdefault(page, page)) != page:
            self._parents[page] = self._parents[parent]
            page = parent
        return page

    def merge_sets(self, first: DuplicateCandidate, *others: DuplicateCandidate) -> None:
        """Merge the sets of `others` into that of `first`."""
        for other in others:
            self._parents[self._find_root(other)] = self._find_root(first)

    def __iter__(self) -> Iterator[list[DuplicateCandidate]]:
        return iter(_group_by_key((self._find_root(page), page) for page in list(self._parents)))


def mark_duplicates(transaction: FrontierTransaction) -> None:
    """Recompute `duplicate_of` for every stored page, in `transaction`."""
    sets = _DisjointSets()
    for copies in _group_by_column(transaction, "fingerprint"):
        sets.merge_sets(*copies)
    for same_heading in _group_by_column(transaction, "heading"):
        if len({page.fingerprint for page in same_heading}) > 1:
            for page, other in _find_similar_pairs(same_heading):
                sets.merge_sets(page, other)
    canonical_ids = set()
    for page, canonical in _find_canonical_pairs(transaction):
        sets.merge_sets(canonical, page)
        canonical_ids.add(canonical.id)
    groups = list(sets)
    link_counts = _count_links(transaction.db, {page.url for group in groups for page in group})

    def get_preference_key(page: DuplicateCandidate) -> tuple[int | str, ...]:
        """Return a sort key that is lowest for the copy to keep."""
        return (
            not page.is_selected,
            page.id not in canonical_ids,
            len(ParsedUrl(page.url).pairs),
            not _url_names_language(page),
            -link_counts[page.url],
            page.depth,
            len(page.url),
            page.url,
        )

    finder = OriginalFinder(transaction.db)
    original_urls: dict[int, str] = {}
    for group in groups:
        original_urls |= finder.find_originals(sorted(group, key=get_preference_key))
    _write_marks(transaction, original_urls)


def _read_candidates(transaction: FrontierTransaction, ids: list[int]) -> list[DuplicateCandidate]:
    rows = transaction.db.query(
        """SELECT id, url, selected_in = ?, pages.depth, language, fingerprint, heading, sketch,
            digest, canonical FROM pages JOIN urls USING (id) WHERE id IN ?""",
        transaction.run,
        ids,
    )
    return [DuplicateCandidate(*row) for row in rows]


def _group_by_column(
    transaction: FrontierTransaction, column: str
) -> Iterator[list[DuplicateCandidate]]:
    """Yield each set of pages with the same value in `column`, reading a few sets at a time."""
    rows = transaction.db.query(
        f"""SELECT {column}, id FROM pages WHERE {column} IN (
            SELECT {column} FROM pages GROUP BY {column} HAVING count(*) > 1)"""
    )
    id_groups: list[list[int]] = _group_by_key(rows)
    ids: list[int] = []
    for group_number, group_ids in enumerate(id_groups, 1):
        ids += group_ids
        if len(ids) >= ROWS_PER_STATEMENT or group_number == len(id_groups):
            pages = _read_candidates(transaction, ids)
            yield from _group_by_key((getattr(page, column), page) for page in pages)
            ids = []


def _find_similar_pairs(
    pages: list[DuplicateCandidate],
) -> Iterator[tuple[DuplicateCandidate, DuplicateCandidate]]:
    """Yield enough pairs of `pages` with similar signatures to connect all near copies."""
    pages_by_key = defaultdict[int, list[DuplicateCandidate]](list)
    first_by_signature: dict[bytes, DuplicateCandidate] = {}
    for page in sorted(pages, key=attrgetter("url")):
        signature = page.signature or b""
        samples = get_samples(signature)
        if sum_weights(samples) < MIN_CONTENT_SIZE:
            continue
        if (first := first_by_signature.setdefault(signature, page)) is not page:
            yield first, page
            continue
        keys = sorted(samples, key=lambda key: -sum_weights([key]))[:KEY_LINE_COUNT]
        for other in {other for key in keys for other in pages_by_key[key]}:
            if estimate_similarity(signature, other.signature or b"") >= MIN_SIMILARITY:
                yield other, page
        for key in keys:
            if len(pages_by_key[key]) < MAX_PAGES_PER_KEY:
                pages_by_key[key].append(page)


def _find_canonical_pairs(
    transaction: FrontierTransaction,
) -> Iterator[tuple[DuplicateCandidate, DuplicateCandidate]]:
    """Yield each page with its canonical page, unless their signatures rule out a copy."""
    pairs = transaction.db.query(
        """SELECT pages.id, original.id FROM pages
        JOIN urls ON urls.url = pages.canonical JOIN pages AS original ON original.id = urls.id"""
    )
    for id_pairs in batched(pairs, ROWS_PER_STATEMENT, strict=False):
        ids = [page_id for pair in id_pairs for page_id in pair]
        pages = {page.id: page for page in _read_candidates(transaction, ids)}
        for page_id, canonical_id in id_pairs:
            page = pages[page_id]
            canonical = pages[canonical_id]
            is_similar = (
                estimate_similarity(page.signature or b"", canonical.signature or b"")
                >= MIN_SIMILARITY
            )
            if is_similar or page.fingerprint == canonical.fingerprint:
                yield page, canonical


def _url_names_language(page: DuplicateCandidate) -> bool:
    """Return True if the URL names the page's language, as `/en/` or `en.example.org` does."""
    language = (page.language or "").lower().replace("_", "-").partition("-")[0]
    return language in _URL_WORD.findall(page.url.lower())


def _count_links(db: Database, urls: set[str]) -> Counter[str]:
    """Return the number of pages that link to each of `urls`."""
    counts = Counter[str]()
    last_id = 0
    while urls and (
        rows := db.query(
            "SELECT id, outlinks FROM contents WHERE id > ? ORDER BY id LIMIT ?",
            last_id,
            ROWS_PER_STATEMENT,
        )
    ):
        last_id = rows[-1][0]
        for _, outlinks in rows:
            counts.update(urls.intersection(deserialize_links(outlinks)))
    return counts


def _group_by_key[T](pairs: Iterable[tuple[Hashable, T]]) -> list[list[T]]:
    """Return the values of the (key, value) `pairs`, in one list for each key."""
    groups = defaultdict[Hashable, list[T]](list)
    for key, value in pairs:
        groups[key].append(value)
    return list(groups.values())


def _write_marks(transaction: FrontierTransaction, original_urls: dict[int, str]) -> None:
    """Store `original_urls`, by page id, as the only marks, and publish those that changed."""
    db = transaction.db
    previous_urls = dict[int, str](
        db.query("SELECT id, duplicate_of FROM pages WHERE duplicate_of IS NOT NULL")
    )
    changed_ids = [
        page_id
        for page_id in previous_urls.keys() | original_urls
        if previous_urls.get(page_id) != original_urls.get(page_id)
    ]
    db.execute_many(
        "UPDATE pages SET duplicate_of = ? WHERE id = ?",
        [(original_urls.get(page_id), page_id) for page_id in changed_ids],
    )
    db.query(
        "UPDATE pages SET version = ? + id WHERE id IN ?", transaction.first_version, changed_ids
    )
    # A listing's chunks depend on the pages that it links to, so feeds must read it again.
    db.query("UPDATE pages SET version = ? + id WHERE kind = 'listing'", transaction.first_version)
    record_departures(
        transaction,
        "SELECT id FROM pages WHERE id IN ?",
        list(original_urls.keys() - previous_urls),
    )
    db.query(
        "UPDATE pages SET changed_at = ? WHERE id IN ?",
        transaction.timestamp,
        list(previous_urls.keys() - original_urls),
    )
