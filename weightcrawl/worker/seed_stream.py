"""Read seeds from the command line, a file, a database or an archive."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from weightcrawl.core.arguments import Arguments, RenderMode
from weightcrawl.exceptions import UserError
from weightcrawl.seeds.columns import SeedEntry, is_bare_word
from weightcrawl.seeds.sources import read_entries
from weightcrawl.store.seeds import Seed
from weightcrawl.store.serialization import to_json
from weightcrawl.urls.canonical import get_origin, parse_seed
from weightcrawl.utils.column_types import widen_types
from weightcrawl.utils.redact import escape_login, redact_credentials

# Rows that the constructor reads, so that an invalid list is rejected before the crawl begins.
_PREFETCH_ROW_COUNT = 1000
# A larger integer does not fit a signed 64-bit column, so it is stored as a string.
_MAX_INTEGER_BITS = 63


class SeedStream:
    """A single-pass iterable of seeds. Credentials in their URLs stay in `logins`, in memory."""

    def __init__(self, arguments: Arguments, *, read_list: bool = True) -> None:
        """Open the source that `arguments` names; without `read_list`, only `arguments.seed`.

        Raise UserError if a seed list is invalid or empty.
        """
        self.logins: dict[str, str] = {}  # by origin
        self._arguments = arguments
        self._label_types: dict[str, str | None] = {}
        entries: Iterator[SeedEntry] = ((url, {}) for url in arguments.seed)
        if arguments.seeds and read_list:
            entries = read_entries(arguments.seeds, arguments.query, arguments.column)
        elif arguments.replay and not arguments.seed and read_list:
            from weightcrawl.archive.replay import list_page_urls

            entries = ((url, {}) for url in list_page_urls(arguments.replay))
        seeds = (self._build_seed(*entry) for entry in entries)
        prefetched = list(islice(seeds, _PREFETCH_ROW_COUNT))
        if arguments.seeds and read_list and not prefetched:
            raise UserError(
                f"{redact_credentials(arguments.seeds)} gave no rows. List one URL per row."
            )
        self._seeds = chain(prefetched, seeds)

    def __iter__(self) -> Iterator[Seed]:
        return self._seeds

    @property
    def label_types(self) -> str:
        """Each label's type in the source, as JSON. It is complete once the list has been read."""
        return to_json(self._label_types).decode()

    def _build_seed(self, raw_url: str, labels: dict[str, Any]) -> Seed:
        """Return the seed for one row, and move any credentials in `raw_url` to `logins`."""
        is_from_list = self._arguments.seeds is not None
        escaped_url = escape_login(raw_url.strip())
        parsed = None
        if not (is_from_list and is_bare_word(escaped_url)):
            may_render = self._arguments.render is not RenderMode.NEVER
            parsed = parse_seed(escaped_url, hash_routes=may_render)
        url, login = parsed or (None, None)
        listed_url = _redact_login(raw_url)
        if url and login:
            if is_from_list and self._arguments.workers > 1:
                raise UserError(
                    "A list with logins in its URLs needs one process. Drop -a workers."
                )
            self.logins[get_origin(url)] = login
            if "@" in listed_url:  # a user name without a password may be a token
                listed_url = url
        widen_types(self._label_types, labels)
        labels = {name: _to_json_value(value) for name, value in labels.items()}
        return Seed(url, listed_url if escaped_url else "", to_json(labels).decode())


def _redact_login(text: str) -> str:
    """Redact the credentials of the URL in `text`, and keep the surrounding whitespace."""
    url = text.strip()
    return text.replace(url, redact_credentials(url)) if "@" in text else text


def _to_json_value(value: Any) -> Any:
    """Return the label `value` in a storable form. Binary data gets PostgreSQL's hex format."""
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        is_text = text.isprintable() and text.encode() == value and not text.startswith("\\x")
        value = text if is_text else f"\\x{value.hex()}"
    if isinstance(value, int) and value.bit_length() > _MAX_INTEGER_BITS:
        return str(value)
    return _redact_login(value) if isinstance(value, str) and "://" in value else value
