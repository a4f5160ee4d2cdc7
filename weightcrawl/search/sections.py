"""Split a page into sections, so that query terms score highest where they occur together."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from weightcrawl.extract.buckets import CONTENT

Heading = Sequence[str | None]  # (text, anchor or None)

_SECTION_LENGTH = 1000  # characters of body text after which a new section starts; empirical
MAX_LINE_LENGTH = 8000  # characters; longer lines are split, to bound the size of a section
_PERMALINK_CHARACTERS = "¶#§🔗⚓\u200b\uf0c1 "


class IndexSection(NamedTuple):
    """Consecutive lines of a page, which become one document of the section index."""

    lines: list[str]
    # By bucket, those of `lines` that are entirely in a boosted bucket, such as a heading.
    boosted_lines: dict[str, list[str]]
    heading: str | None = None  # the nearest preceding heading
    anchor: str | None = None  # the nearest preceding anchor


def split_sections(
    text: str, buckets: Mapping[str, str], weights: Mapping[str, float], headings: Sequence[Heading]
) -> tuple[list[IndexSection], list[str]]:
    """Return the sections of `text`, and separately its low-weight lines, such as menus.

    A section starts at one of `headings`, at a line from one of `buckets` whose weight in
    `weights` exceeds that of content, or after `_SECTION_LENGTH` characters.
    """
    content_weight = weights[CONTENT]
    bucket_by_line: dict[str, str] = {}
    for name in sorted(buckets, key=weights.__getitem__):  # the highest weight wins
        if weights[name] != content_weight:
            bucket_by_line.update(dict.fromkeys(buckets[name].split("\n"), name))
    lines = text.split("\n")
    if len(text) > MAX_LINE_LENGTH and max(map(len, lines)) > MAX_LINE_LENGTH:
        lines = [chunk for line in lines for chunk in split_text(line, MAX_LINE_LENGTH)]
    headings_by_line = locate_headings(headings, lines, bucket_by_line)
    sections = []
    low_weight_lines = []
    section_lines: list[str] = []
    boosted_lines: dict[str, list[str]] = {}
    length = 0
    heading = anchor = None
    for index, line in enumerate(lines):
        if (
            length <= _SECTION_LENGTH
            and line not in bucket_by_line
            and index not in headings_by_line
        ):
            section_lines.append(line)  # the fast path, which most lines take
            length += len(line)
            continue
        bucket = bucket_by_line.get(line)
        new_heading = headings_by_line.get(index)
        if bucket and weights[bucket] < content_weight:
            if not new_heading:
                low_weight_lines.append(line)
                continue
            bucket = None
        if length > (0 if bucket or new_heading else _SECTION_LENGTH):
            sections.append(IndexSection(section_lines, boosted_lines, heading, anchor))
            section_lines = []
            boosted_lines = {}
            length = 0
        section_lines.append(line)
        if new_heading:
            heading = new_heading[0]
            anchor = new_heading[1] or anchor
        if bucket:
            boosted_lines.setdefault(bucket, []).append(line)
        elif not new_heading:
            length += len(line)
    if section_lines:
        sections.append(IndexSection(section_lines, boosted_lines, heading, anchor))
    return sections, low_weight_lines


def split_text(text: str, max_length: int) -> Iterator[str]:
    """Yield `text` in chunks of up to `max_length`, preferring line, sentence or word ends."""
    start = 0
    while len(text) - start > max_length:
        limit = start + max_length
        offsets = (text.rfind(separator, start + max_length // 2, limit) for separator in "\n。. ")
        end = next((offset + 1 for offset in offsets if offset >= 0), limit)
        yield text[start:end]
        start = end
    yield text[start:]


def locate_headings(
    headings: Sequence[Heading], lines: list[str], non_prose_lines: Container[str]
) -> dict[int, Heading]:
    """Return `headings` keyed by their index in `lines`.

    A table of contents repeats the headings, so the occurrences followed by the most text are
    selected. `non_prose_lines` do not count as text.
    """
    headings_by_text = defaultdict(list)
    for heading in headings:
        headings_by_text[heading[0]].append(heading)
    occurrences_by_text = defaultdict(list)
    occurrence = [0, 0]  # [characters of text up to the next occurrence, line index]
    for index, line in enumerate(lines if headings_by_text else ()):
        text = line if line in headings_by_text else _strip_permalink(line)
        if text in headings_by_text:
            occurrence = [0, index]
            occurrences_by_text[text].append(occurrence)
        elif line not in non_prose_lines:
            occurrence[0] += len(line)
    headings_by_line: dict[int, Heading] = {}
    for text, occurrences in occurrences_by_text.items():
        selected = sorted(occurrences, reverse=True)[: len(headings_by_text[text])]
        indexes = sorted(index for _, index in selected)
        headings_by_line.update(zip(indexes, headings_by_text[text], strict=False))
    return headings_by_line


def _strip_permalink(line: str) -> str:
    """Return `line` without a ¶ or [edit] link, which the stored heading text excludes."""
    if line[-1:] == "]":
        return line.partition("[")[0].rstrip()
    return line.strip(_PERMALINK_CHARACTERS)
