"""Measure what a page lost and gained between two versions. Sizes are in UTF-8 bytes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import quote, unquote

from weightcrawl.frontier.refresh.record_text import RecordText
from weightcrawl.urls.canonical import get_hostname, get_origin

# Weight of link text and of lines that the host repeats. A notice may keep any amount of both.
_SHARED_TEXT_WEIGHT = 0.1
# Bytes of a sentence. A page with this much text of its own is measured by that text too.
_MIN_OWN_SIZE = 60
# Share of a host's sampled pages that must have a line for it to be template.
_MIN_TEMPLATE_SHARE = 1 / 3
# Share of a clause's bigrams in the old text above which the clause is edited, not gained.
_MAX_GAINED_OVERLAP = 0.6
# Characters of gained text that are analysed, which bounds the memory for one page.
_MAX_GAINED_CHARACTERS = 6000
# Characters below which a title or path is not masked, since it would match ordinary words.
_MIN_ECHO_LENGTH = 2
# New link texts that show a listing to have other entries.
_MIN_NEW_ENTRY_COUNT = 3

# Chinese and Japanese have no spaces, so each of their characters is a token.
_TOKEN = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")
_VARIABLE = re.compile(r"(?<![a-z\d])(?:[a-z]*\d[a-z\d]*|[a-f]{8,}(?![a-z\d]))")
_VARIABLE_RUN = re.compile(r"0(?:[\W_]+0)+")
_TIME_OR_ID = re.compile(r"\d+(?:[-:/年月日时分T]\d+)+|\d{6,}(?:\.\d+)?|\b(?=\w*[a-z])\w{6,}")
_NUMBER = re.compile(r"\d+")
_CLAUSE_END = re.compile(r"[.!?:;,|](?:\s|$)|[\n。！？：；，]")
_TITLE_SEPARATOR = re.compile(r"\s[-|–—·:]\s|[|_]")


@dataclass(frozen=True, slots=True)
class TextDiff:
    """The difference between two versions of a page, with times, ids, URL and title masked."""

    lost_share: float  # of the old content, weighted
    lost_size: int
    kept_size: float  # weighted
    lost_key: int  # equal for copies of a page, and for pages that differ by numbers only
    lost_numbers_key: int
    lost_excerpt: str
    gained_clauses: dict[int, int]  # size by hash
    gained_numbers_key: int
    gained_text: str
    has_new_entries: bool  # it is a listing, and links to other pages than before
    became_html: bool
    became_shell: bool

    @property
    def gained_size(self) -> int:
        """The total size of `gained_clauses`."""
        return sum(self.gained_clauses.values())


def find_template_lines(pages: Sequence[RecordText]) -> frozenset[str]:
    """Return the lines, without digits, that are repeated in `pages`, a sample of one host."""
    versions = {page.lines for page in pages}
    counts = Counter(line for lines in versions for line in set(map(_strip_digits, lines)))
    min_count = max(2, len(versions) * _MIN_TEMPLATE_SHARE)
    return frozenset(line for line, count in counts.items() if count >= min_count)


def compare_texts(old: RecordText, new: RecordText, template: Set[str] = frozenset()) -> TextDiff:
    """Compare `old` with `new`. `template` is the host's result of `find_template_lines`."""
    old_lines, new_lines = _get_all_lines(old), _get_all_lines(new)
    removed = {line: _get_bigrams(line) for line in old_lines if line not in new_lines}
    added_text = "\n".join(line for line in new_lines if line not in old_lines)
    added_bigrams = _get_bigrams(added_text)
    weights = _weigh_lines(old, template)
    lost_shares = {
        line: 1 - _get_overlap(bigrams, added_bigrams)
        for line, bigrams in removed.items()
        if weights.get(line)
    }
    lost_weight = sum(weights[line] * share for line, share in lost_shares.items())
    total_weight = sum(weights.values())
    lost_share = lost_weight / total_weight if total_weight else 0.0
    own_sizes = {line: weight for line, weight in weights.items() if weight == _get_size(line)}
    if (own_size := sum(own_sizes.values())) >= _MIN_OWN_SIZE:
        own_loss = sum(size * lost_shares.get(line, 0) for line, size in own_sizes.items())
        lost_share = max(lost_share, own_loss / own_size)
    lost_text = _mask_echoes("\n".join(lost_shares), old.url)

    added_text = added_text[:_MAX_GAINED_CHARACTERS]
    old_bigrams = set[tuple[str, str]]().union(*removed.values())
    gained_clauses = [
        clause
        for clause in _CLAUSE_END.split(_mask_echoes(added_text, old.url, new.url, old=old))
        if _get_overlap(_get_bigrams(clause), old_bigrams) <= _MAX_GAINED_OVERLAP
    ]
    normalized = (" ".join(_split_tokens(clause)) for clause in gained_clauses)
    new_entry_count = len(new.link_texts - old.link_texts)
    return TextDiff(
        lost_share=lost_share,
        lost_size=round(sum(_get_size(line) * share for line, share in lost_shares.items())),
        kept_size=total_weight - lost_weight,
        lost_key=hash(tuple(_split_tokens(lost_text))),
        lost_numbers_key=hash(("".join(old.titles), _hash_numbers([lost_text]))),
        lost_excerpt=lost_text[:_MAX_GAINED_CHARACTERS],
        gained_clauses={hash(text): _get_size(text) for text in normalized if text.strip("0 ")},
        gained_numbers_key=_hash_numbers(gained_clauses),
        gained_text=added_text,
        has_new_entries=old.is_listing
        and new.is_listing
        and new_entry_count >= _MIN_NEW_ENTRY_COUNT,
        became_html=new.is_html and not old.is_html,
        became_shell=new.is_shell and not old.is_shell,
    )


def strip_content(page: RecordText, template: Set[str]) -> RecordText:
    """Return `page` with only its titles, links, boilerplate and lines in `template`."""
    weights = _weigh_content(page, template)
    lines = tuple(line for line in page.lines if weights.get(line, 0) < _get_size(line))
    return RecordText(page.url, lines, page.titles)


def _get_all_lines(page: RecordText) -> dict[str, None]:
    return dict.fromkeys((*page.titles, *page.lines))


def _weigh_lines(page: RecordText, template: Set[str]) -> dict[str, float]:
    """Weigh the content lines, or all lines if the page has only a title and boilerplate."""
    return _weigh_content(page, template) or {
        line: _get_size(line) for line in _get_all_lines(page)
    }


def _weigh_content(page: RecordText, template: Set[str]) -> dict[str, float]:
    titles = "\n".join(page.titles)
    navigation_tokens = set(_TOKEN.findall("\n".join((titles, *page.link_texts))))
    boilerplate_bigrams = set(pairwise(boilerplate_words := page.boilerplate.split()))
    boilerplate_bigrams.update((word, "") for word in boilerplate_words)
    weights: dict[str, float] = {}
    for line in page.lines:
        words = line.split()
        bigrams = pairwise(words) if len(words) > 1 else [(line, "")]
        if line in titles or boilerplate_bigrams.issuperset(bigrams):
            continue
        is_shared = _strip_digits(line) in template or navigation_tokens.issuperset(
            match[0] for match in _TOKEN.finditer(line)
        )
        weights[line] = _get_size(line) * (_SHARED_TEXT_WEIGHT if is_shared else 1)
    return weights


def _mask_echoes(text: str, *urls: str, old: RecordText | None = None) -> str:
    """Replace `urls`, their parts and the titles of `old` by 0, like any other variable."""
    echoes = set()
    for url in urls:
        target = url[len(get_origin(url)) :]
        path = target.partition("?")[0]
        for part in (url, get_hostname(url), target, path, path.rstrip("/").rpartition("/")[2]):
            echoes |= {part, unquote(part), quote(part, safe="")}
    for title in old.titles if old else ():
        for part in (title, *map(str.strip, _TITLE_SEPARATOR.split(title))):
            echoes |= {part, part.lower(), part.upper()}
    for echo in sorted(echoes, key=lambda echo: (-len(echo), echo)):
        if len(echo) >= _MIN_ECHO_LENGTH and echo in text:
            text = _replace_word(text, echo)
    return text


def _replace_word(text: str, word: str) -> str:
    """Replace `word` by 0 where it is not part of a longer ASCII word."""
    parts = text.split(word)
    output = [parts[0]]
    for before, after in pairwise(parts):
        edges = before[-1:] + word[0], word[-1] + after[:1]
        is_inside = any(len(edge) > 1 and edge.isascii() and edge.isalnum() for edge in edges)
        output += [word if is_inside else " 0 ", after]
    return "".join(output)


def _split_tokens(text: str) -> list[str]:
    return _TOKEN.findall(_VARIABLE_RUN.sub("0", _VARIABLE.sub("0", text.lower())))


def _get_bigrams(text: str) -> set[tuple[str, str]]:
    """Return the token pairs of `text`. A line of one token is paired with the empty string."""
    bigrams = set[tuple[str, str]]()
    for line in _NUMBER.sub("0", text.lower()).split("\n"):
        tokens = _TOKEN.findall(line)
        bigrams.update(pairwise([*tokens, ""] if len(tokens) == 1 else tokens))
    return bigrams


def _get_overlap(bigrams: Set[tuple[str, str]], others: Set[tuple[str, str]]) -> float:
    return len(bigrams & others) / len(bigrams) if bigrams else 1.0


def _hash_numbers(texts: Iterable[str]) -> int:
    """Hash the numbers in `texts`, except for times, ids and masked values."""
    numbers = _NUMBER.findall(_TIME_OR_ID.sub(" ", " ".join(texts)))
    return hash(tuple(number for number in numbers if number != "0"))


def _strip_digits(line: str) -> str:
    return _NUMBER.sub("", line)


def _get_size(text: str) -> int:
    return len(text.encode(errors="replace"))
