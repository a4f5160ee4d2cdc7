"""Parse and validate the spider's `-a` arguments."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from enum import StrEnum
from typing import Any, Self

from weightcrawl.exceptions import UserError
from weightcrawl.extract.options import MarkdownMode
from weightcrawl.rows.reader import CHUNK_SIZE, MIN_CHUNK_SIZE
from weightcrawl.urls.canonical import parse_seed
from weightcrawl.urls.policy import Scope
from weightcrawl.utils.redact import redact_credentials

_MAX_INTEGER = 10**9  # fits the INTEGER columns of the crawl database
_MAX_WORKERS = 64  # processes on one machine, which catches a mistyped value
_TRUE_WORDS = ("true", "yes", "on", "1")
_FALSE_WORDS = ("false", "no", "off", "0")
_URL_SEPARATOR = re.compile(
    r"\s*\n\s*|\s+(?=https?://|localhost\b|(?:[\w-]+\.)+(?!(?:s?html?|php|aspx?|jsp|pdf|txt"
    r"|docx?|xlsx?|pptx?)\b)[\w-]+(?:[:/\s]|$))",
    re.IGNORECASE,
)


class RowKind(StrEnum):
    """The values of `rows=`: what one row of a feed is."""

    PAGES = "pages"
    ITEMS = "items"
    CHUNKS = "chunks"


class RenderMode(StrEnum):
    """The values of `render=`: which pages are loaded in a browser."""

    NEVER = "never"
    AUTO = "auto"
    ALWAYS = "always"


def _make_field(parse_value: Callable[[str], Any], expected: str, default: Any = None) -> Any:
    """Declare an argument that `parse_value` converts. `expected` describes it in errors."""
    return field(default=default, metadata={"parse": parse_value, "expected": expected})


def _make_text_field(expected: str, default: str | None = None) -> Any:
    return _make_field(str, expected, default)


def _parse_integer(text: str, minimum: int, maximum: int) -> int:
    if not minimum <= int(text) <= maximum:
        raise ValueError(text)
    return int(text)


def _make_integer_field(
    minimum: int, maximum: int = _MAX_INTEGER, default: int | None = None
) -> Any:
    expected = f"an integer from {minimum} to {maximum:,}"
    return _make_field(lambda text: _parse_integer(text, minimum, maximum), expected, default)


def _make_choice_field(default: StrEnum) -> Any:
    enum_class = type(default)
    return _make_field(
        lambda text: enum_class(text.lower()), f"one of {', '.join(enum_class)}", default
    )


def _parse_boolean(text: str) -> bool:
    if text.lower() not in _TRUE_WORDS + _FALSE_WORDS:
        raise ValueError(text)
    return text.lower() in _TRUE_WORDS


def _make_boolean_field() -> Any:
    return _make_field(_parse_boolean, "true or false", False)


def _make_regex_field() -> Any:
    return _make_field(re.compile, "a regular expression")


def _validate_url(text: str) -> str:
    if parse_seed(text) is None:
        raise ValueError(text)
    return text


def _parse_urls(text: str) -> tuple[str, ...]:
    """Split `text` at a space only where another URL can begin, since a path may hold one."""
    return tuple(map(_validate_url, _URL_SEPARATOR.split(text)))


def _parse_depth(text: str) -> int | None:
    return None if text.lower() == "any" else _parse_integer(text, 0, _MAX_INTEGER)


def _parse_markdown_mode(text: str) -> MarkdownMode:
    if text.lower() == "nolinks":
        return "nolinks"
    return "on" if _parse_boolean(text) else "off"


def _parse_names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\s,]+", text))


@dataclass(frozen=True)
class Arguments:
    """The validated arguments of one crawl. docs/reference.md describes each field."""

    seed: tuple[str, ...] = _make_field(
        _parse_urls, "an http or https URL; a file goes in seeds=", ()
    )
    seeds: str | None = _make_text_field("a file or a database URL")
    query: str | None = _make_text_field("SQL that selects the seeds")
    column: str | None = _make_text_field("the name of the list's URL column")
    depth: int | None = _make_field(_parse_depth, "an integer, or any")
    max_pages: int | None = _make_integer_field(1)
    scope: Scope = _make_choice_field(Scope.HOST)
    allow: re.Pattern[str] | None = _make_regex_field()
    deny: re.Pattern[str] | None = _make_regex_field()
    keep: re.Pattern[str] | None = _make_regex_field()
    ignore_params: frozenset[str] = _make_field(_parse_names, "names, as in a,b", frozenset())
    sitemap: bool = _make_boolean_field()
    login: str | None = _make_field(_validate_url, "the URL of the page with the login form")
    cookies: str | None = _make_text_field("a browser's cookies.txt")
    buckets: str = _make_text_field("default, classic, tags or a TOML file", "default")
    content: str = _make_text_field("a CSS selector", "")
    exclude: str = _make_text_field("a CSS selector", "")
    markdown: MarkdownMode | None = _make_field(_parse_markdown_mode, "true, false or nolinks")
    parsers: str | None = _make_text_field("a Python file or a module's name")
    render: RenderMode = _make_choice_field(RenderMode.NEVER)
    rows: RowKind = _make_choice_field(RowKind.PAGES)
    chunk_size: int = _make_integer_field(MIN_CHUNK_SIZE, default=CHUNK_SIZE)
    db: str | None = _make_text_field("a path or a postgresql:// URL")
    fresh: bool = _make_boolean_field()
    force: bool = _make_boolean_field()
    prune: bool = _make_boolean_field()
    mirror: str | None = _make_text_field("a directory")
    warc: str | None = _make_text_field("a directory")
    replay: str | None = _make_text_field("a WARC file, or a directory of them")
    workers: int = _make_integer_field(1, _MAX_WORKERS, default=1)

    @classmethod
    def get_names(cls) -> list[str]:
        """Return the names of all arguments."""
        return [argument.name for argument in fields(cls)]

    @classmethod
    def parse(cls, raw_values: Mapping[str, Any]) -> Self:
        """Convert `raw_values`, which are strings or the equivalent Python values.

        Raises UserError for an unknown name, an invalid value or a conflicting combination.
        """
        known = {argument.name: argument.metadata for argument in fields(cls)}
        values = {}
        for name, value in raw_values.items():
            if name not in known:
                raise UserError(_describe_unknown_argument(name, list(known)))
            try:
                if text := format_argument(value):
                    values[name] = known[name]["parse"](text)
            except ValueError, re.error:
                expected = known[name]["expected"]
                raise UserError(
                    f"-a {name}={redact_credentials(text)!r} is not valid. Give {expected}."
                ) from None
        if "seeds" in values or ("replay" in values and "seed" not in values):
            values.setdefault("depth", 0)
        arguments = cls(**values)
        arguments._check_combinations()
        return arguments

    @property
    def has_seeds(self) -> bool:
        """Whether `seed`, `seeds` or `replay` supplies start URLs."""
        return bool(self.seed or self.seeds or self.replay)

    @property
    def reports_links(self) -> bool:
        """False for a list or an archive at depth 0, whose links would all be `too_deep`."""
        return self.depth != 0 or bool(self.seed)

    def _check_combinations(self) -> None:
        if self.seed and self.seeds:
            raise UserError("Pass -a seed=URL or -a seeds=LIST, not both.")
        if not self.seeds and (self.query or self.column):
            raise UserError("-a query and -a column go with a list. Pass it as -a seeds=.")


def format_argument(value: object) -> str:
    """Return `value` as the text of a `-a` argument, with one line for each item of a list."""
    if isinstance(value, list | tuple | set | frozenset):
        return "\n".join(map(format_argument, value))
    return "" if value is None else str(getattr(value, "pattern", value)).strip()


def _describe_unknown_argument(name: str, known: list[str]) -> str:
    common_mistakes = {
        "url": "seed",
        "start_url": "seed",
        "start_urls": "seeds",
        "limit": "max_pages",
    }
    suggestion = common_mistakes.get(name) or next(
        iter(get_close_matches(name.lower(), known)), None
    )
    advice = (
        f"Did you mean {suggestion}?" if suggestion else f"The arguments are {', '.join(known)}."
    )
    return f"There is no argument named {redact_credentials(name)!r}. {advice}"
