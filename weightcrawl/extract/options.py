"""User options for extraction."""

from dataclasses import dataclass
from typing import Literal

from weightcrawl.exceptions import UserError
from weightcrawl.extract.buckets import DEFAULT_TABLE, BucketTable, is_selector

MarkdownMode = Literal["off", "on", "nolinks"]


@dataclass(frozen=True)
class ExtractOptions:
    """Picklable extraction options. An invalid selector raises UserError."""

    table: BucketTable = DEFAULT_TABLE
    markdown: MarkdownMode = "off"
    content: str = ""  # a CSS selector for the main content, on the pages where it matches
    exclude: str = ""  # a CSS selector for elements that are never main content
    hash_routes: bool = False  # whether a fragment such as `#/install` identifies a separate page

    def __post_init__(self) -> None:
        for name, css in (("content", self.content), ("exclude", self.exclude)):
            if css and not is_selector(css):
                raise UserError(
                    f"{name}={css} is not a CSS selector."
                    " Write it as in a style sheet, such as 'div.post' or '#main, .notes'."
                )

    @property
    def needs_markdown(self) -> bool:
        """Whether records have a `markdown` field."""
        return self.markdown != "off"
