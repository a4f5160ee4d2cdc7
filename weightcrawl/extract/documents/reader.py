"""Read a file of any supported type into a `Document`."""

import re
from dataclasses import replace

from weightcrawl.extract import media
from weightcrawl.extract.documents.document import Document, Unreadable
from weightcrawl.extract.documents.formats import get_readable_types
from weightcrawl.extract.documents.properties import DocumentProperties, is_placeholder_title
from weightcrawl.extract.html import read_html
from weightcrawl.extract.markdown.escaping import sanitize_markdown, text_to_markdown
from weightcrawl.extract.metadata.language import detect_language
from weightcrawl.extract.metadata.values import Metadata
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.extract.text_spans import TextSpans, collapse_whitespace

_MAX_TITLE_LENGTH = 120  # characters of a first line that is used as the title
_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:[\w-]+:.*\n)(?:.*\n)*?)---[ \t]*(?:\n|$)")
_FRONT_MATTER_FIELD = re.compile(r"^(\w+):[ \t]*(\S.*)", re.MULTILINE)


def read_document(
    url: str, media_type: str, body: bytes, source: str, options: ExtractOptions
) -> Document:
    """Read `body`, the file of `media_type` at `url`, according to `options`.

    `source` is the decoded body of a text file. An unsupported type gives an empty document. A PDF
    or office file that gives no text has its `problem` set.
    """
    if media_type not in get_readable_types():
        return Document()
    if media.is_textual(media_type):
        source = source.replace("\r\n", "\n").replace("\r", "\n")
        read_text_file = _read_markdown if media_type == media.MARKDOWN else _read_plain_text
        return read_text_file(url, source, options)
    if media_type == media.PDF:
        from weightcrawl.extract.documents.pdf import convert_to_html
    else:
        from weightcrawl.extract.documents.office import convert_to_html
    try:
        document = _read_markup(url, *convert_to_html(body), options)
    except Unreadable as problem:
        return Document(problem=problem)
    if not document.text:
        document.problem = Unreadable(
            "no_text", "the file is empty or has only images, like a scan"
        )
    return document


def _read_plain_text(url: str, source: str, options: ExtractOptions) -> Document:
    text = "\n".join(filter(None, map(collapse_whitespace, source.splitlines())))
    text_spans = TextSpans.from_plain_text(text, options.table)
    markdown = text_to_markdown(source) if options.needs_markdown else ""
    metadata = Metadata(_derive_title(text), detected_language=detect_language(text))
    return Document(text, text, markdown, text_spans, metadata=metadata)


def _read_markdown(url: str, source: str, options: ExtractOptions) -> Document:
    from markdown_it import MarkdownIt

    front_matter = _FRONT_MATTER.match(source)
    fields = {
        name.lower(): value.strip("\"' \t")
        for name, value in _FRONT_MATTER_FIELD.findall(front_matter[1] if front_matter else "")
    }
    properties = DocumentProperties.from_mapping(fields | {"created": fields.get("date", "")})
    markup = (
        MarkdownIt().enable("table").render(source[front_matter.end() if front_matter else 0 :])
    )
    document = _read_markup(url, markup, properties, replace(options, markdown="off"))
    document.text = document.main_text = source
    document.markdown = sanitize_markdown(source) if options.needs_markdown else ""
    return document


def _read_markup(
    url: str, markup: str, properties: DocumentProperties, options: ExtractOptions
) -> Document:
    """Build a document from converted HTML `markup`, in which only `<footer>` is boilerplate."""
    document_options = replace(options, content="body", exclude="footer")
    html = read_html(f"<body>{markup}", url, "utf-8", document_options)
    heading = properties.heading or next((text for text, _ in html.anchors), "")
    headline = None if is_placeholder_title(heading) else heading
    text_metadata = html.metadata  # metadata found in the text, such as a byline
    metadata = Metadata(
        title=properties.title or headline or _derive_title(html.text),
        description=properties.description,
        keywords=properties.keywords,
        headline=headline,
        author=properties.author or text_metadata.author,
        published=properties.created or text_metadata.published,
        modified=properties.modified or text_metadata.modified,
        detected_language=text_metadata.detected_language,
    )
    markdown = html.markdown or ""
    return Document(
        html.text, html.main_text, markdown, html.text_spans, html.anchors, html.links, metadata
    )


def _derive_title(text: str) -> str:
    """Return the first line of `text` that has letters and is not a placeholder, truncated."""
    lines = (match[0] for match in re.finditer(".+", text))
    candidates = (line for line in lines if any(map(str.isalpha, line)))
    title = next((line for line in candidates if not is_placeholder_title(line)), "")
    return title.lstrip("# ")[:_MAX_TITLE_LENGTH]
