"""Builders for the tests of chunking."""

from weightcrawl.rows.chunks import make_chunks

URL = "http://site.test/page"


def build_chunks(markdown, size=300, anchors=()):
    """Return the chunks of a page at `URL` with `markdown`, for `size` and `anchors`."""
    record = {"url": URL, "title": "Tea", "markdown": markdown, "changed_at": "2025-06-30"}
    return list(make_chunks(record, anchors, size))


def build_chunk_texts(markdown, size=300):
    """Return the Markdown of each chunk of `markdown`, for `size`."""
    return [chunk["markdown"] for chunk in build_chunks(markdown, size)]


def make_prose(name, sentences=4):
    """Return a paragraph of `sentences` sentences that mention `name`."""
    return " ".join(f"Sentence {n} of {name} is about tea." for n in range(sentences))
