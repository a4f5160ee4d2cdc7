"""The charset policy: choose the encoding of a body whose labels may be missing or wrong."""

import re
from typing import Literal, NamedTuple

from frostwork import encoding as whatwg

Source = Literal["bom", "header", "meta", "detected"]

_LABEL = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
# Legacy text rarely forms a long UTF-8 sequence, or a short one inside an ASCII word, by chance.
_CERTAIN_UTF8 = re.compile("[^\x00-\u07ff]|[a-z][\xc0-\u024f]|[\xc0-\u024f][a-z]")
_NON_ASCII_WORD = re.compile(rb"(?:[\x80-\xff]{2}|[\x81-\xff][\x40-\x7e](?=[\x80-\xff])){2,}")
_NON_ASCII_PASSAGE = re.compile(rb"[\x80-\xff][^<>\n]*")
_MOJIBAKE = re.compile("[\\x80-\\x9f\\ue000-\\uf8ff]|(?<=[a-z])[¡£¥¦¨©¬®¯±³µ¶¹»¼¾¿](?=[a-z])")
_ERROR_TO_WORD_END = re.compile("\ufffd[^ ]*")
_MULTIBYTE_ENCODINGS = ("GBK", "Big5", "EUC-JP", "EUC-KR", "Shift_JIS")
_ENCODINGS_WITH_UNMAPPED_BYTES = ("windows-874", "windows-1255", "ISO-8859-6", "ISO-8859-7")
_UNKNOWN_TO_DETECTOR = {"x-mac-cyrillic", "macintosh", "x-user-defined"}
_LATIN_1 = "windows-1252"  # the encoding that browsers use for the labels ISO-8859-1 and ASCII
_LATIN_ENCODINGS = {f"windows-125{n}" for n in "02478"} | {
    f"ISO-8859-{n}" for n in (2, 3, 4, 10, 13, 14, 15, 16)
}
_SAMPLE_BYTES = 8192  # of non-ASCII passages; bounds the detector's time
_CONTEXT_BYTES = 30  # of ASCII text before each passage, so that its first word is complete
_UTF16_SNIFF_BYTES = 1024  # UTF-16 markup has a NUL byte within this prefix
_TAIL_BYTES = 8  # searched for a final ">", before trailing whitespace

# These thresholds were set empirically; benchmarks/charset.py measures their effect.
_MIN_CONFLICTING_CHARACTERS = 40  # at which the detector overrules a label
_MOJIBAKE_TOLERANCE = 4  # matches of `_MOJIBAKE` by which a label may exceed the detected encoding
_MAX_EUC_JP_DIFFERENCES = 8  # characters; with more, all non-ASCII text conflicts with the label
_UTF8_CHARACTERS_PER_ERROR = 8  # valid non-ASCII characters that outweigh one decoding error
_UTF8_MATCHES_PER_ERROR = 2  # matches of `_CERTAIN_UTF8` that outweigh one decoding error
_MIN_UTF8_MATCHES_AGAINST_LABEL = 2  # matches of `_CERTAIN_UTF8` that overrule a legacy label
_MIN_LATIN_CHARACTERS = 4  # non-ASCII; with fewer, the detector's choice of Latin variant is noise
_MIN_HUNGARIAN_LETTERS = 3  # occurrences of each of "ő" and "ö"
_BASE_ERROR_ALLOWANCE = 2  # decoding errors that are tolerated in a sample of any size
_BYTES_PER_ALLOWED_ERROR = 500  # of the sample, for each further tolerated error


class Charset(NamedTuple):
    """An encoding's lower-case WHATWG `name`, and the `source` of that choice."""

    name: str
    source: Source
    overruled: str | None = None  # the label that a browser would use, if it was rejected

    def decode(self, body: bytes) -> str:
        """Return `body` as text without a BOM. Invalid bytes become U+FFFD."""
        return whatwg.decode(body, self.name).removeprefix("\ufeff")


def choose_charset(body: bytes, content_type: str = "", url: str | None = None) -> Charset:
    """Return the charset of `body`, given its `content_type` header and its `url`.

    The order of precedence is a BOM, valid UTF-8, a label that is consistent with the bytes, and
    then the detector, for which `url` is a hint.
    """
    if bom := whatwg.bom_encoding(body):
        return Charset(bom[0].lower(), "bom")
    labels = _read_labels(body, content_type)
    name = _choose_encoding(body, list(labels), url)
    first = next(iter(labels), name)
    return Charset(
        name.lower(), labels.get(name, "detected"), None if first == name else first.lower()
    )


def describe_charset(encoding: str, body: bytes, content_type: str) -> Charset:
    """Return the Charset for an `encoding` that was already chosen for `body`.

    A BOM overrides `encoding`. The source is the label, in `content_type` or `body`, that names it.
    """
    if bom := whatwg.bom_encoding(body):
        return Charset(bom[0].lower(), "bom")
    name = whatwg.resolve_label(encoding) or "UTF-8"
    return Charset(name.lower(), _read_labels(body, content_type).get(name, "detected"))


def _read_labels(body: bytes, content_type: str) -> dict[str, Source]:
    """Return the encodings that `content_type` and a meta tag declare, in that order."""
    labels: dict[str, Source] = {}
    if (match := _LABEL.search(content_type)) and (header := whatwg.resolve_label(match[1])):
        labels[header] = "header"
    # frostwork panics on a body that ends inside a meta tag.
    terminated = body if body[-_TAIL_BYTES:].rstrip().endswith(b">") else body + b" >"
    if meta := whatwg.declared_encoding(terminated):
        labels.setdefault(meta, "meta")
    may_be_utf16 = b"\0" in body[:_UTF16_SNIFF_BYTES]
    impossible = {"replacement"} if may_be_utf16 else {"replacement", "UTF-16LE", "UTF-16BE"}
    return {name: source for name, source in labels.items() if name not in impossible}


def _choose_encoding(body: bytes, labels: list[str], url: str | None) -> str:
    """Return the WHATWG name of the encoding of `body`, which has no BOM."""
    if labels and labels[0].startswith("UTF-16"):
        return labels[0]
    if body.isascii():
        return "ISO-2022-JP" if b"\x1b$B" in body else next(iter(labels), "UTF-8")
    # UTF-8 and Latin-1 labels are often a server's default, so other labels go first.
    legacy = sorted((name for name in labels if name != "UTF-8"), key=lambda name: name == _LATIN_1)
    if _is_utf8(body, labels, has_legacy_label=any(name != _LATIN_1 for name in legacy)):
        return "UTF-8"
    sample = _extract_sample(body)
    decodable = [name for name in legacy if _is_decodable(sample, name)]
    detected = _detect_encoding(sample, decodable, url)
    decodable.sort(key=lambda name: _count_differences(sample, name, detected) > 0)
    return next(
        (name for name in decodable if _is_label_credible(sample, name, detected)), detected
    )


def _is_label_credible(sample: bytes, label: str, detected: str) -> bool:
    """Return False if `label` gives mojibake, or conflicts with `detected` in much of `sample`."""
    difference_count = _count_differences(sample, label, detected)
    if (
        not difference_count
        or label in _UNKNOWN_TO_DETECTOR
        or {label, detected} == {"KOI8-R", "KOI8-U"}
    ):
        return True
    if label == _LATIN_1 and (_NON_ASCII_WORD.search(sample) or _is_hungarian(sample)):
        return False
    if _count_mojibake(sample, label) > _count_mojibake(sample, detected) + _MOJIBAKE_TOLERANCE:
        return False
    # The detector confuses the Latin encodings with each other, and rare GBK text with Big5.
    unreliable = {label, detected} <= _LATIN_ENCODINGS or (
        label in ("GBK", "gb18030") and detected == "Big5"
    )
    non_ascii_count = _count_non_ascii(whatwg.decode(sample, label))
    # GBK and EUC-JP have their kana in common, which is no evidence for the label.
    is_japanese = detected == "EUC-JP" and difference_count > _MAX_EUC_JP_DIFFERENCES
    conflict_count = non_ascii_count if is_japanese else min(difference_count, non_ascii_count)
    return unreliable or conflict_count < _MIN_CONFLICTING_CHARACTERS


def _is_utf8(body: bytes, labels: list[str], *, has_legacy_label: bool) -> bool:
    """Return whether `body` is UTF-8, possibly with a few decoding errors.

    `has_legacy_label` means that `labels` has an encoding other than UTF-8 and Latin-1, which
    raises the evidence required.
    """
    try:
        text, error_count = body.decode(), 0
    except UnicodeDecodeError:
        text = body.decode("utf-8", "ignore")
        error_count = body.decode("utf-8", "replace").count("\ufffd") - text.count("\ufffd")
    if not error_count and not has_legacy_label:
        return True
    valid_count = _count_non_ascii(text)
    if valid_count >= _UTF8_CHARACTERS_PER_ERROR * max(error_count, 1):
        return True
    if labels == ["UTF-8"] and error_count == 1 and valid_count:
        return True
    min_matches = _MIN_UTF8_MATCHES_AGAINST_LABEL if has_legacy_label else 1
    return len(_CERTAIN_UTF8.findall(text)) >= max(
        _UTF8_MATCHES_PER_ERROR * error_count, min_matches
    )


def _extract_sample(body: bytes) -> bytes:
    """Return the first non-ASCII passages of `body`, each with its preceding ASCII context."""
    passages = []
    size = 0
    for match in _NON_ASCII_PASSAGE.finditer(body):
        context = body[max(match.start() - _CONTEXT_BYTES, 0) : match.start()].rpartition(b">")[2]
        passages.append(context if context.isascii() else b"")
        passages.append(match[0][:_SAMPLE_BYTES] + b" ")
        size += len(match[0])
        if size > _SAMPLE_BYTES:
            break
    return b"".join(passages)


def _detect_encoding(sample: bytes, labels: list[str], url: str | None) -> str:
    """Return the encoding that the detector finds for `sample`.

    One invalid character makes the detector rule out an encoding, so `labels` and the encodings
    that have invalid sequences are first tried with those sequences removed.
    """
    for name in (*labels, *_MULTIBYTE_ENCODINGS, *_ENCODINGS_WITH_UNMAPPED_BYTES):
        text = whatwg.decode(sample, name)
        if "\ufffd" in text and _is_decodable(sample, name):
            repaired = _ERROR_TO_WORD_END.sub("", text).encode(
                whatwg.codec_name(name) or name, "ignore"
            )
            guess = whatwg.autodetect_encoding(repaired, url=url)
            if _NON_ASCII_WORD.search(repaired) and not _count_differences(repaired, name, guess):
                return name
    guess = whatwg.autodetect_encoding(sample, url=url)
    if guess == _LATIN_1 and _is_hungarian(sample):
        return "windows-1250"
    too_few_letters = (
        guess in _LATIN_ENCODINGS
        and _count_non_ascii(sample.decode("latin-1")) < _MIN_LATIN_CHARACTERS
    )
    return _LATIN_1 if too_few_letters and not _count_mojibake(sample, _LATIN_1) else guess


def _is_hungarian(sample: bytes) -> bool:
    """Return whether `sample` has the letter frequencies of Hungarian.

    The detector misses this case: as Latin-1, only ő and ű decode wrongly, and to other letters.
    """
    acute, double_acute, umlaut = map(sample.count, "áőö".encode("cp1250"))
    return (
        acute > double_acute >= _MIN_HUNGARIAN_LETTERS
        and umlaut >= _MIN_HUNGARIAN_LETTERS
        and sample.count(b"\xe3") < double_acute  # as Latin-1, these are Portuguese ã and õ
    )


def _count_mojibake(sample: bytes, name: str) -> int:
    return len(_MOJIBAKE.findall(whatwg.decode(sample, name)))


def _is_decodable(sample: bytes, name: str) -> bool:
    """Return whether `sample` decodes with few errors in the encoding `name`."""
    text = whatwg.decode(sample, name)
    error_count = text.count("\ufffd")
    max_errors = _BASE_ERROR_ALLOWANCE + len(sample) // _BYTES_PER_ALLOWED_ERROR
    return error_count <= max_errors and error_count * 2 < _count_non_ascii(text)


def _count_differences(sample: bytes, encoding: str, other_encoding: str) -> int:
    """Return the number of positions at which two decodings of `sample` differ."""
    if encoding == other_encoding:
        return 0
    return sum(
        map(
            str.__ne__,
            whatwg.decode(sample, encoding),
            whatwg.decode(sample, other_encoding),
            strict=False,
        )
    )


def _count_non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
