"""Detection of headings that a document does not mark as such."""

import re

_MAX_HEADING_LENGTH = 80  # characters; a longer paragraph is body text
_CHINESE_SECTION = re.compile(
    r"第[一二三四五六七八九十百\d]+(?:[章节篇编]|部分)|[一二三四五六七八九十]+、"
)


def looks_like_heading(paragraph: str, *, is_bold: bool) -> bool:
    """Return whether `paragraph` is short, is not a sentence, and is styled as a heading.

    It is styled as one if `is_bold`, or if it starts with a Chinese section number.
    """
    return (
        1 < len(paragraph) <= _MAX_HEADING_LENGTH
        and not paragraph.endswith(tuple(".,:;。，：；、"))
        and any(map(str.isalpha, paragraph))
        and (is_bold or (bool(_CHINESE_SECTION.match(paragraph)) and "，" not in paragraph))
    )
