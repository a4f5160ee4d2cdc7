"""A validated query with its options."""

from dataclasses import dataclass

from weightcrawl.exceptions import UserError
from weightcrawl.search.query_parser import QUOTED_PHRASE

MAX_QUERY_LENGTH = 2000  # characters; bounds the cost of parsing and spelling correction
_MAX_RESULTS = 10_000  # bounds `offset + limit`, as all results up to there are ranked


@dataclass(frozen=True)
class SearchRequest:
    """The arguments of `Searcher.search`. Construction raises UserError if one is out of range."""

    query: str
    limit: int = 10
    offset: int = 0
    under: str | None = None
    language: str | None = None
    explain: bool = False
    complete: bool = False

    def __post_init__(self) -> None:
        if len(self.query) > MAX_QUERY_LENGTH:
            raise UserError(
                f"The query has {len(self.query):,} characters; "
                f"the maximum is {MAX_QUERY_LENGTH:,}."
            )
        if not 0 < self.limit <= _MAX_RESULTS:
            raise UserError(f"The limit must be from 1 to {_MAX_RESULTS:,}, not {self.limit}.")
        if not 0 <= self.offset <= _MAX_RESULTS - self.limit:
            raise UserError(
                f"The offset must be from 0 to {_MAX_RESULTS - self.limit:,} "
                f"with limit={self.limit}, not {self.offset}."
            )

    @property
    def phrase_count(self) -> int:
        """The number of quoted phrases in `query`."""
        return len(QUOTED_PHRASE.findall(self.query))
