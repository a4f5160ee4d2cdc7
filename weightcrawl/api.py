"""weightcrawl from Python: crawl a site, read a crawl, or read one page."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from weightcrawl.core.arguments import Arguments, format_argument
from weightcrawl.exceptions import UserError
from weightcrawl.extract.buckets import load_table
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.items import PageItem, get_public_fields
from weightcrawl.parsers.loading import ParserSource, load_parsers
from weightcrawl.parsers.page import Page
from weightcrawl.parsers.record_builder import RecordBuilder, fill_buckets
from weightcrawl.rows import CHUNK_SIZE, Since, read_rows
from weightcrawl.store.connection import open_database
from weightcrawl.urls.canonical import parse_seed
from weightcrawl.utils.redact import redact_credentials

if TYPE_CHECKING:  # public methods quote these names, or inspect.signature() would fail
    from weightcrawl.search.results import Results
    from weightcrawl.search.searcher import Searcher

RowIterator = Iterator[dict[str, Any]]


def crawl(
    seed: str | Iterable[str] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> Crawl:
    """Crawl from `seed`, with the command's `-a` values in `arguments` and `-s` in `settings`.

    The crawl runs in a new process, and logs to the logger `weightcrawl`. The result's rows are
    those that the crawl's feeds would hold. Raises UserError for invalid input, and CrawlError
    where the command would exit with 1.
    """
    from weightcrawl.runner import crawl_in_child

    seeds = seed if seed is None or isinstance(seed, str) else list(seed)
    spider_kwargs = {
        name: format_argument(value) for name, value in {"seed": seeds, **arguments}.items()
    }
    chunk_size = Arguments.parse(spider_kwargs).chunk_size
    return Crawl(
        crawl_in_child(spider_kwargs, dict(settings or {})), selected=True, chunk_size=chunk_size
    )


class Crawl:
    """A crawl database. Its rows are streamed, each as a dict."""

    def __init__(
        self, db: str | Path, *, selected: bool = False, chunk_size: int = CHUNK_SIZE
    ) -> None:
        """Open the database `db`, whose chunks have at most `chunk_size` characters.

        With `selected`, the rows are only those that the latest run's arguments select.
        """
        self.db = str(db) if "://" in str(db) else str(Path(db).expanduser().absolute())
        self._selected = selected
        self._chunk_size = chunk_size
        self._searcher: Searcher | None = None
        open_database(self.db).close()  # raises UserError now if `db` is invalid

    def pages(self, *, since: Since = None) -> RowIterator:
        """Yield the records. With `since`, yield the changed ones and `{"url", "gone": True}`."""
        return self._iter_rows("pages", since, self._chunk_size)

    def items(self, *, since: Since = None) -> RowIterator:
        """Yield the items of parsers and callbacks, or only those changed after `since`."""
        return self._iter_rows("items", since, self._chunk_size)

    def chunks(self, *, since: Since = None, chunk_size: int | None = None) -> RowIterator:
        """Yield chunks of at most `chunk_size` characters, or only those changed after `since`."""
        return self._iter_rows(
            "chunks", since, self._chunk_size if chunk_size is None else chunk_size
        )

    def search(self, query: str, limit: int = 10, **options: Any) -> "Results":  # noqa: UP037
        """Return up to `limit` hits for `query`. `options` are those of `Searcher.search`."""
        if self._searcher is None:
            from weightcrawl.search.searcher import Searcher

            self._searcher = Searcher(self.db)
        self._searcher.update()
        return self._searcher.search(query, limit, **options)

    def close(self) -> None:
        """Close the search index, if it was opened."""
        if self._searcher:
            self._searcher.close()
            self._searcher = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Crawl({redact_credentials(self.db)!r})"

    def _iter_rows(self, kind: str, since: Since, chunk_size: int) -> RowIterator:
        with closing(open_database(self.db)) as db:
            yield from read_rows(
                db, kind, since=since, chunk_size=chunk_size, selected=self._selected
            )


def read_page(
    body: bytes,
    url: str,
    content_type: str = "",
    *,
    buckets: str | Path = "default",
    parsers: ParserSource | None = None,
    markdown: bool | str = False,
    content: str = "",
    exclude: str = "",
) -> PageItem:
    """Return the record of `body` at `url`, without the fields that only a crawl knows.

    `content_type` is the HTTP header, if there was one. `buckets`, `parsers`, `markdown`,
    `content` and `exclude` are the spider's arguments. Raises UserError for invalid input.
    """
    if not isinstance(body, bytes):
        raise UserError("read_page needs the page's bytes, to find their encoding. Pass bytes.")
    if (parsed_url := parse_seed(url)) is None:
        raise UserError("read_page needs the page's http or https URL, to resolve its links.")
    mode = Arguments.parse({"markdown": markdown}).markdown or "off"
    options = ExtractOptions(load_table(str(buckets)), mode, content, exclude)
    page = Page(parsed_url[0], body, content_type, options=options)
    item = RecordBuilder(load_parsers([parsers] if parsers else [])).build_record(page).item
    fill_buckets(item, options.table)
    return PageItem(url=page.url) | get_public_fields(item)
