"""Main content extraction: classify each block of a page as main content or boilerplate."""

from turbohtml import Element

from weightcrawl.extract.content.classifier import mark_boilerplate
from weightcrawl.extract.content.landmarks import PageLandmarks
from weightcrawl.extract.content.linear_model import load_model
from weightcrawl.extract.content.listing import is_listing
from weightcrawl.extract.content.selector_overrides import mark_controls, mark_selection
from weightcrawl.extract.head import Head
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.extract.page_kind import PageKind
from weightcrawl.urls.canonical import BaseUrl

# Share of link text above which a plain document, such as a table of contents, may be a listing.
_MAX_DOCUMENT_LINK_DENSITY = 0.5


def find_main_content(
    body: Element, head: Head, genre: str, base: BaseUrl, options: ExtractOptions
) -> PageKind:
    """Mark the boilerplate in `body` as excluded, and return the kind of the remaining content.

    `genre` is one of `page_type.GENRES`, and `base` resolves the page's links. The selectors in
    `options` take precedence over the classifier.
    """
    mark_controls(body)
    may_be_rows = True
    if not mark_selection(body, options.content, options.exclude):
        landmarks = PageLandmarks(body, head, genre)
        link_density = mark_boilerplate(landmarks, load_model())
        may_be_rows = link_density > _MAX_DOCUMENT_LINK_DENSITY or not landmarks.is_document
    return "listing" if is_listing(body, genre, base, may_be_rows=may_be_rows) else "page"
