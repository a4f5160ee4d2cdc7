"""The results of a search, and their construction from ranked pages."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

import orjson

from weightcrawl.rows.chunks import build_link
from weightcrawl.search.analysis import is_unspaced, unescape_term
from weightcrawl.search.highlighter import build_snippet
from weightcrawl.search.ranking import PageRanker, RankedPage
from weightcrawl.search.scoring import ScoreComponent
from weightcrawl.search.snapshot import DISPLAY_FIELD


class ScoreReason(TypedDict):
    """A sentence that explains part of a score, and the points that it contributes."""

    text: str
    score: float


@dataclass(frozen=True)
class Hit:
    """A page that matches the query."""

    url: str
    link: str  # `url` with the best section's anchor
    title: str
    heading: str | None  # of the best section
    score: float
    snippet: str
    highlights: list[tuple[int, int]]  # start and end offsets of the query's terms in `snippet`
    explanation: dict[str, float] | None = None  # the score's components, by name
    reasons: list[ScoreReason] | None = None  # the same components, grouped into sentences

    def as_dict(self) -> dict[str, Any]:
        """Return the fields for JSON, with `explanation` and `reasons` only if requested."""
        omitted = ("explanation", "reasons") if self.explanation is None else ()
        return {name: value for name, value in vars(self).items() if name not in omitted}


class Results(list[Hit]):
    """The requested `hits`, with the `query`, its `corrected` form and the `total` match count."""

    def __init__(self, hits: list[Hit], query: str, corrected: str | None, total: int) -> None:
        super().__init__(hits)
        self.query = query
        self.corrected = corrected
        self.total = total

    def as_dict(self) -> dict[str, Any]:
        """Return the JSON object that `search --json` and `/api/search` emit."""
        return vars(self) | {"results": [hit.as_dict() for hit in self]}


def build_hit(ranker: PageRanker, page: RankedPage, *, explain: bool) -> Hit:
    """Return the hit for a `page` from `ranker`; with `explain`, include its score's components."""
    url, title, summary = orjson.loads(ranker.pages.doc(page.page_address)[DISPLAY_FIELD][0])
    if page.section_address is None:
        text = title
        heading = anchor = None
    else:
        section = ranker.sections.doc(page.section_address)
        text, heading, anchor = orjson.loads(section[DISPLAY_FIELD][0])
    lines = text.split("\n")
    stem_weights = ranker.stems.weights
    snippet = build_snippet(" ".join(line for line in lines if line != title), stem_weights)
    if lines[-1] == title:  # the metadata section won, and the summary is a more readable snippet
        summary_snippet = build_snippet(summary, stem_weights)
        if summary_snippet.highlights or not snippet.highlights:
            snippet = summary_snippet
    explanation = _format_explanation(ranker.explain_score(page)) if explain else (None, None)
    link = build_link(url, anchor)
    return Hit(url, link, title, heading, page.final_score, *snippet, *explanation)


def _format_explanation(
    scores: Mapping[ScoreComponent, float],
) -> tuple[dict[str, float], list[ScoreReason]]:
    """Return `Hit.explanation` and `Hit.reasons`, both in descending order of score."""
    by_sentence: dict[str, list[ScoreComponent]] = {}
    for component in scores:
        by_sentence.setdefault(component.sentence, []).append(component)
    reasons = [
        ScoreReason(
            text=sentence + _format_words(components),
            score=round(sum(scores[component] for component in components), 3),
        )
        for sentence, components in by_sentence.items()
    ]
    descending = sorted(scores, key=lambda component: -scores[component])
    return (
        {unescape_term(component.name): round(scores[component], 3) for component in descending},
        sorted(reasons, key=lambda reason: -reason["score"]),
    )


def _format_words(components: list[ScoreComponent]) -> str:
    """Return the words of `components` in quotes, omitting unigrams that a bigram contains."""
    words = [unescape_term(component.word) for component in components if component.word]
    bigram_characters = "".join(word for word in words if len(word) == 2 and is_unspaced(word))
    return ",".join(
        f" “{word}”" for word in words if len(word) > 1 or word not in bigram_characters
    )
