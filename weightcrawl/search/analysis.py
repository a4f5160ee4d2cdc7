"""Text normalization and tokenization, applied identically to pages and to queries."""

import re
import unicodedata
from functools import cache, lru_cache
from operator import add
from typing import Any

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

# Scripts that are indexed as unigrams and bigrams, without word segmentation: Thai, kana, Han
# and Hangul.
UNSPACED_RANGES = (
    "\u0e01-\u0e30\u3005\u3007\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
# tantivy's fast tokenizer keeps only letters and digits, so punctuation that must survive it is
# escaped as the click letters U+01C0 to U+01C3.
LINE_BOUNDARY = "ǁ"
_ESCAPED_UNDERSCORE = "ǀ"
_ESCAPED_PLUS_PLUS = "ǂ"
_ESCAPED_SHARP = "ǃ"
# Names that include their punctuation, such as C++ and C#.
PLUS_PLUS_NAME_PATTERN = r"\b[cCgG]\+\+"
SHARP_NAME_PATTERN = r"\b[cCfF]#"

_TOKEN_BYTES_LIMIT = 200  # longer tokens are dropped from the index
_CACHE_SIZE = 50_000  # entries; bounds the memory of the stem cache and of the line cache
_MAX_CACHED_LINE_LENGTH = 200  # characters; longer lines rarely repeat
_SCRIPT_SAMPLE_LENGTH = 100  # leading characters that decide whether a line is mostly non-ASCII
_FIRST_HAN_CHARACTER = "\u3400"

_ASCII_BYTES = bytes(range(128))
_TOKEN_SEPARATORS = frozenset("‘’“”«»–—…·•§¶©®×→←\xa0")  # separators with or without folding
_UNSPACED_RUN = re.compile(f"([{UNSPACED_RANGES}]+)")
_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]+")
# These use a lookbehind because a regex search is fastest with a literal prefix.
_PLUS_PLUS_SUFFIX = re.compile(rf"\+\+(?<={PLUS_PLUS_NAME_PATTERN})")
_SHARP_SUFFIX = re.compile(rf"#(?<={SHARP_NAME_PATTERN})")
_ACCENT_OR_INVISIBLE = re.compile("[\u0300-\u036f\xad\u200b-\u200d\u2060\ufe00-\ufe0f\ufeff]")
# Letters that NFKD does not decompose.
_ASCII_EQUIVALENTS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def _build_analyzer(*extra_filters: Filter) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    filters = (Filter.remove_long(_TOKEN_BYTES_LIMIT), Filter.lowercase(), *extra_filters)
    for token_filter in filters:
        builder = builder.filter(token_filter)
    return builder.build()


EXACT_ANALYZER = _build_analyzer()
STEMMING_ANALYZER = _build_analyzer(Filter.stemmer("english"))


def normalize_text(text: str) -> str:
    """Return `text` folded, with each unspaced run as unigrams and bigrams: 搜 搜索 索."""
    if not is_fold_invariant(text):
        lines = text.split("\n")
        text = "\n".join([line if line.isascii() else _normalize_line(line) for line in lines])
    if "+" in text:
        text = _PLUS_PLUS_SUFFIX.sub(_ESCAPED_PLUS_PLUS, text)
    return _SHARP_SUFFIX.sub(_ESCAPED_SHARP, text) if "#" in text else text


def normalize_exact(text: str) -> str:
    """Return `text` normalized, with underscores escaped so that an identifier is one token."""
    return normalize_text(text).replace("_", _ESCAPED_UNDERSCORE)


def tokenize_exact(text: str) -> list[str]:
    """Return the unstemmed terms of `text`, as the section index stores them."""
    return EXACT_ANALYZER.analyze(normalize_exact(text))


@lru_cache(maxsize=_CACHE_SIZE)
def stem_word(word: str) -> str:
    """Return the English stem of `word`, as the page index stores it."""
    return "".join(STEMMING_ANALYZER.analyze(normalize_text(word)))


def get_stem_prefix(stem: str) -> str:
    """Return the prefix shared by all words with `stem`.

    The stemmer may rewrite the last letter: "happy" becomes "happi", and "making" "make".
    """
    text = unescape_term(stem)
    return text[:-1] if len(text) > 2 and text[-1] in "eil" else text


def unescape_term(term: str) -> str:
    """Return `term` with its escaped punctuation restored, for display."""
    return (
        term.replace(_ESCAPED_UNDERSCORE, "_")
        .replace(_ESCAPED_PLUS_PLUS, "++")
        .replace(_ESCAPED_SHARP, "#")
    )


def mark_line_boundaries(text: str) -> str:
    """Surround each line of `text` with `LINE_BOUNDARY`, so a phrase can match an entire line."""
    return f"\n{text}\n".replace("\n", f" {LINE_BOUNDARY} ") if text else ""


def is_unspaced(word: str) -> bool:
    """Return True if `word` starts with a character in `UNSPACED_RANGES`."""
    return _UNSPACED_RUN.match(word) is not None


def fold_text(text: str) -> str:
    """Return `text` without distinctions of case, width, accents or traditional Chinese forms."""
    return unicodedata.normalize("NFC", text.translate(_FOLDING_TABLE))


@cache
def fold_character(character: str) -> str:
    """Return `fold_text(character)`, cached. The result may be empty or several characters."""
    return fold_text(character)


def is_fold_invariant(text: str) -> bool:
    """Return True if folding would change no token of `text`, except for its case."""
    return text.isascii() or _TOKEN_SEPARATORS.issuperset(
        text.encode(errors="replace").translate(None, _ASCII_BYTES).decode()
    )


def _normalize_line(line: str) -> str:
    if len(line) > _MAX_CACHED_LINE_LENGTH:
        return _normalize_line_uncached(line)
    return _normalize_line_cached(line)


def _normalize_line_uncached(line: str) -> str:
    if _UNSPACED_RUN.search(line, 0, _SCRIPT_SAMPLE_LENGTH):
        folded = fold_text(line)
    else:  # the line is mostly ASCII, which needs no folding
        folded = _NON_ASCII_RUN.sub(lambda match: fold_text(match[0]), line)
    segments = _UNSPACED_RUN.split(folded)  # the odd indexes are the unspaced runs
    segments[1::2] = map(_expand_to_ngrams, segments[1::2])
    return " ".join(segments)


# Each line is indexed twice, in its section and in its bucket, and menu lines repeat across pages.
_normalize_line_cached = lru_cache(maxsize=_CACHE_SIZE)(_normalize_line_uncached)


def _expand_to_ngrams(run: str) -> str:
    """Return the unigrams of `run` interleaved with its bigrams, separated by spaces."""
    ngrams = [""] * (2 * len(run) - 1)
    ngrams[::2] = run
    ngrams[1::2] = map(add, run, run[1:], strict=False)
    return " ".join(ngrams)


class _FoldingTable(dict[int, str]):
    """A lazily filled `str.translate` table.

    Folding is per character, so a word folds identically in a query and in a sentence.
    """

    def __missing__(self, code_point: int) -> str:
        decomposed = unicodedata.normalize("NFKD", chr(code_point)).casefold()
        unaccented = _ACCENT_OR_INVISIBLE.sub("", decomposed)
        folded = unaccented.encode(errors="replace").decode().translate(_ASCII_EQUIVALENTS)
        if folded >= _FIRST_HAN_CHARACTER:
            folded = _load_chinese_converter().convert(folded)
        self[code_point] = folded
        return folded


_FOLDING_TABLE = _FoldingTable()


@cache
def _load_chinese_converter() -> Any:
    """Return the converter from traditional to simplified characters."""
    from opencc import OpenCC

    return OpenCC("t2s")
