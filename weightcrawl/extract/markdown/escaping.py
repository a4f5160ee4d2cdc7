"""Escape raw HTML and script links in Markdown, and markup in plain text, outside of code.

A backslash is literal in code, so a CommonMark parser decides which positions are in code.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from html import unescape
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_NESTING = 100  # levels of blocks that are parsed; markdown-it's own default
MAX_PARSED_TEXT = 2_000_000  # characters, about a second; longer text is escaped in code too

_LINE_BREAK = "<br>"  # the only line break that a table cell can hold
_SCRIPT_SCHEME = r"(?i:javascript:|vbscript:|file:|data:(?!image/(?:png|gif|jpeg|webp);))"
_SCRIPT_URL = re.compile(_SCRIPT_SCHEME)
_IGNORED_IN_URL = re.compile(r"[\x00-\x20\s<>\\]+")
# An autolink is no tag. A `<br>` that ends its line can open an HTML block.
_TAG_START = rf"""<(?={_SCRIPT_SCHEME}
    |(?![A-Za-z][A-Za-z0-9+.-]++:|\w[\w.+-]*+@|br>[ \t]*+[^\s])[A-Za-z/!?])"""
_MARKDOWN_SYNTAX = re.compile(
    rf"""\\[\\<\]] | (?P<tag>{_TAG_START})
    | \](?P<link>[(:])(?!https?://)(?=(?P<destination>[^][()]*+))""",
    re.VERBOSE,
)
_TEXT_SYNTAX = re.compile(
    rf"""(?=[]<\\&*]|^)(?:  # rejects most positions with one test
    (?P<tag>{_TAG_START}|<(?=br>))
    | \]\((?P<url>(?=[^][\s()/:]*+[/:]))?
    | ^[ \t>*+\d.)-]*+\[[^][]++\](?P<definition>:)
    | ^[ ]{{0,3}}(?P<fence>[`~])(?=(?P=fence){{2}}[^\w\n]*+\w++[^\w\n]++\w)
    | (?P<literal>\\(?=[!-/:-@\[-`{{-~\n]) | &(?=\#?\w++;) | (?<=\w)\*(?=\w)))""",
    re.VERBOSE | re.MULTILINE,
)
_CODE_DELIMITERS = ("`", "~~~", "    ", "\t")  # text that has none of these has no code
_MARKER = "\ufdd1"  # a noncharacter, which delimits a position in the parser's input
_MARKED_POSITION = re.compile(rf"{_MARKER}(\d+){_MARKER}")


class _Escape(NamedTuple):
    position: int  # of the character that gets a backslash
    has_url: bool = False  # it opens a link destination that looks like a URL


def sanitize_markdown(markdown: str) -> str:
    """Return `markdown` with its raw HTML, other than `<br>`, and its script links escaped.

    Markdown that has neither is returned unchanged.
    """
    escapes = list(_find_unsafe_syntax(markdown))
    if not escapes or not _has_active_content(markdown):
        return markdown
    in_code = _find_code_positions(markdown, escapes)
    escaped = _apply_escapes(markdown, (e for e in escapes if e.position not in in_code))
    # A tag at the start of a line ends a code span, unless it is escaped too.
    return _apply_escapes(markdown, escapes) if _has_active_content(escaped) else escaped


def text_to_markdown(text: str) -> str:
    """Return Markdown in which the tags, links, entities and backslashes of `text` are literal.

    Headings, lists, emphasis and code keep their meaning, as plain text shares those conventions.
    """
    escapes = [
        _Escape(match.end() - 1, has_url=match["url"] is not None)
        for match in _TEXT_SYNTAX.finditer(text)
    ]
    if not escapes or len(text) > MAX_PARSED_TEXT:
        return _apply_escapes(text, escapes)
    in_code = _find_code_positions(text, escapes)
    # A chunk may start within unfenced code, which is then no longer code.
    required = (
        escape
        for escape in escapes
        if escape.position not in in_code
        or (escape.has_url and in_code[escape.position] != "fence")
    )
    return sanitize_markdown(_apply_escapes(text, required))


def _find_unsafe_syntax(markdown: str) -> Iterator[_Escape]:
    """Yield an escape for each possible tag or script link, in code too."""
    for match in _MARKDOWN_SYNTAX.finditer(markdown):
        if match["tag"] or (match["link"] and _is_script_url(match["destination"])):
            yield _Escape(match.end() - 1)


def _is_script_url(destination: str) -> bool:
    return bool(_SCRIPT_URL.match(_IGNORED_IN_URL.sub("", unescape(destination))))


def _apply_escapes(source: str, escapes: Iterable[_Escape], *, with_markers: bool = False) -> str:
    parts: list[str] = []
    start = 0
    for position, _ in escapes:
        parts += source[start:position], "\\", source[position]
        if with_markers:
            parts.append(f"{_MARKER}{position}{_MARKER}")
        start = position + 1
    return "".join((*parts, source[start:]))


def _find_code_positions(source: str, escapes: list[_Escape]) -> dict[int, str]:
    """Map each position that is in code once `escapes` are applied to its token's type."""
    if not any(map(source.__contains__, _CODE_DELIMITERS)):
        return {}
    marked = _apply_escapes(source.replace(_MARKER, "\ufffd"), escapes, with_markers=True)
    return {
        int(position): token.type
        for token in _parse_tokens(marked, {}, inline_filter=_MARKED_POSITION)
        if token.type in ("fence", "code_block", "code_inline")
        for position in _MARKED_POSITION.findall(token.content)
    }


def _has_active_content(markdown: str) -> bool:
    environment: dict[str, Any] = {}
    for token in _parse_tokens(markdown, environment, inline_filter=_MARKDOWN_SYNTAX):
        is_tag = token.type == "html_inline" and token.content != _LINE_BREAK
        if is_tag or token.type == "html_block" or token.level >= MAX_NESTING - 1:
            return True
        if (url := token.attrGet("href") or token.attrGet("src")) and _is_script_url(str(url)):
            return True
    references = environment.get("references", {}).values()
    return any(_is_script_url(reference["href"]) for reference in references)


def _parse_tokens(
    markdown: str, environment: dict[str, Any], inline_filter: re.Pattern[str]
) -> Iterator[Token]:
    """Yield the block tokens, and the inline tokens of the blocks that match `inline_filter`."""
    parser = _get_parser()
    for token in parser.parse(markdown, environment):
        yield token
        if token.type == "inline" and inline_filter.search(token.content):
            pending = parser.inline.parse(token.content, parser, environment, [])
            while pending:
                yield (child := pending.pop())
                pending += child.children or ()


@cache
def _get_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt  # most pages need no parser

    class PermissiveParser(MarkdownIt):
        """Accepts every link destination as written, as some renderers do."""

        def validateLink(self, url: str) -> bool:
            """Accept every `url`."""
            return True

        def normalizeLink(self, url: str) -> str:
            """Return `url` unchanged."""
            return url

    parser = PermissiveParser("commonmark", {"maxNesting": MAX_NESTING}).enable("table")
    parser.core.ruler.disable(["inline", "text_join"])
    return parser
