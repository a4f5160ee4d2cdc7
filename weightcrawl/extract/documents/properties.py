"""Document properties, without the placeholder values that authoring software generates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Self

from weightcrawl.extract.metadata.dates import parse_date
from weightcrawl.extract.text_spans import collapse_whitespace

_MIN_YEAR = 1981  # an unset clock gives 1601, 1970 or 1980
_MAX_TITLE_LENGTH = 500  # characters; bounds the time of matching `_PLACEHOLDER_TITLE`
_PLACEHOLDER_TITLE = re.compile(
    r"""[\W_]*
    | microsoft\ (?:word|powerpoint|excel)\ -.*
    | .*\.(?:docx?|xlsx?|pptx?|wps|rtf|od[tsp]|pdf|dvi|tex|ps|indd|qxd|cdr|ai|fm|txt|tmp|html?)
    | [a-z]:\\.*
    | \W*(?:untitled(?:\ document)?|unknown|none|no\ title|title|(?:word\ )?document|doc|slide|sheet
        |book|layout|(?:powerpoint\ )?(?:presentation|演示文稿)|about:blank
        |无标题|未命名|未标题|标题|文档|幻灯片|工作表|工作簿|新建.*文档)[\W\d_]*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER_AUTHOR = re.compile(
    r"""[\W\d_]*
    | (?:admin(?:istrator)?|(?:(?:microsoft\ office|windows|wps)\ ?)?(?:user|用户)|微软用户|微软中国
        |owner|author|unknown|anonymous|作者|pc|lenovo|dell|hp|asus|microsoft
        |openpyxl|python-docx|apache\ poi)[\W\d_]*
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class DocumentProperties:
    """The metadata that a file declares."""

    title: str = ""
    description: str = ""
    keywords: str = ""
    author: str | None = None
    created: str | None = None  # ISO 8601, like `modified`
    modified: str | None = None
    heading: str = ""  # the main heading, for formats in which it need not be the first

    @classmethod
    def from_mapping(cls, raw_values: Mapping[str, str]) -> Self:
        """Build properties from `raw_values`, dropping placeholders and implausible dates.

        Its keys are this class's field names, and `subject`, which is the fallback for
        `description`.
        """

        def get_value(name: str) -> str:
            return collapse_whitespace(raw_values.get(name, "").replace("\0", ""))

        return cls(
            title="" if is_placeholder_title(get_value("title")) else get_value("title"),
            description=get_value("description") or get_value("subject"),
            keywords=get_value("keywords"),
            author=None
            if _PLACEHOLDER_AUTHOR.fullmatch(get_value("author"))
            else get_value("author"),
            created=_parse_timestamp(get_value("created")),
            modified=_parse_timestamp(get_value("modified")),
            heading=get_value("heading"),
        )


def is_placeholder_title(title: str) -> bool:
    """Return whether `title` is a generated default, such as "Untitled" or a file name."""
    return len(title) <= _MAX_TITLE_LENGTH and bool(_PLACEHOLDER_TITLE.fullmatch(title))


def _parse_timestamp(text: str) -> str | None:
    """Return `text` as an ISO 8601 timestamp, or None if it is invalid or implausible."""
    timestamp = parse_date(text)
    return (
        timestamp
        if timestamp and _MIN_YEAR <= int(timestamp[:4]) <= date.today().year + 1
        else None
    )
