"""Randomly generated page text stays text when its Markdown, or a chunk of it, is rendered."""

import random
import re
from collections import Counter
from html import escape

import pytest
import turbohtml
from markdown_it import MarkdownIt

from tests.support.documents import build_pdf, draw_text
from tests.support.workbooks import build_ods
from tests.unit.test_markdown_safety import get_chunk_texts, read_markdown

SEEDS = range(4)
CASES_PER_SEED = 60
CHUNK_SIZES = (50, 90, 300)
FRAGMENTS = [
    *("<img src=x onerror=Q>", "<script>", "</em>", "<!--", "-->", "<?", "<br>", "<div", "<", ">"),
    *("[Z](http://other.test/)", "![Z](//other.test/)", "[Z](javascript:Q)", "<javascript:Q>"),
    *("\n\n[Z]: java&#115;cript:Q\n\n", "[Z]", "[", "]", "(", ")", "!", "&lt;", "&#60;", "&"),
    *("`", "``", "```", "`\xad`\xad`", "~~~", "\\", "\\|", "|", "*", "_", "# ", "- ", "1. ", "> "),
    *("\xad", "\xa0", "\u3000", "\ufdd0", "\ufdd1", "\n", "\n\n", "\n    ", " ", " ", ". ", ", "),
    *("QZ", "Z Q", "茶叶", "Q" * 60),
]
ELEMENTS = [
    *(f"<{tag}>{{}}</{tag}>" for tag in "p b i del code code kbd pre h2 blockquote span".split()),
    *("<ul><li>{}<li>{}</ul>", "<ol reversed><li>{}<li value=7>{}</ol>", "{}<br>{}", "{}{}{}"),
    *("<ol start=-1><li>{}</ol>", "<dl><dt>{}<dd>{}</dl>", "<a href='javascript:x'>{}</a>"),
    *("<a href='/link?{attribute}#{attribute}'>{}</a>", "<a href='mailto:{attribute}'>{}</a>"),
    *("<img src='/image?{attribute}' alt='{attribute}'>", "<pre data-lang='{attribute}'>{}</pre>"),
    "<table><tr><th>{}<th>x<tr><td rowspan=2>{}<td>{}<tr><td>{}</table>",
]
RENDERER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
RENDERER.validateLink = lambda url: True
ORIGINAL_URL = re.compile(r"http://site\.test/|mailto:")
NOT_SCRIPT_URL = re.compile(r"(?!javascript:)")
NO_URL = re.compile(r"(?!)")


def generate_text(rng, max_fragments=8):
    return "".join(rng.choices(FRAGMENTS, k=rng.randint(1, max_fragments)))


def generate_html(rng, depth=4):
    if not depth or rng.random() < 0.2:
        return escape(generate_text(rng))
    template = rng.choice(ELEMENTS)
    children = (generate_html(rng, depth - 1) for _ in range(template.count("{}")))
    return template.format(*children, attribute=escape(generate_text(rng, 3)))


def count_letters(text):
    """Count the letters that only the generated text has."""
    return Counter(re.findall("[QZ茶叶]", text))


def render_checked(markdown, allowed_url):
    """Return the visible text. Assert that there is no raw HTML, and no URL but `allowed_url`."""
    tokens, text = RENDERER.parse(markdown), ""
    while tokens:
        token = tokens.pop()
        tokens += token.children or []
        assert not token.type.startswith("html") or token.content == "<br>", markdown
        if url := token.attrGet("href") or token.attrGet("src"):
            assert allowed_url.match(url), markdown
        if token.children is None:
            text += token.content + token.info
    return text


def check_page_and_chunks(markdown, expected_text, allowed_url):
    expected = count_letters(expected_text)
    assert not expected - count_letters(render_checked(markdown, allowed_url)), markdown
    for size in CHUNK_SIZES:
        chunks = get_chunk_texts(markdown, size)
        assert all(len(chunk) <= size for chunk in chunks)
        visible = "".join(render_checked(chunk, allowed_url) for chunk in chunks)
        assert not expected - count_letters(visible), (size, markdown)


def check_html(rng):
    source = f"<meta charset=utf-8><body>{generate_html(rng)}{generate_html(rng)}"
    expected_text = turbohtml.parse(source).root.text
    markdown = read_markdown(source, "text/html")
    assert not re.search('<(a href="|img src="|ol)', markdown), markdown  # not even escaped
    check_page_and_chunks(markdown, expected_text, ORIGINAL_URL)


def check_plain_text(rng):
    source = f"x {generate_text(rng, 40)}"
    check_page_and_chunks(read_markdown(source, "text/plain; charset=utf-8"), source, NO_URL)


def check_markdown_file(rng):
    markdown = read_markdown(f"x {generate_text(rng, 40)}", "text/markdown; charset=utf-8")
    check_page_and_chunks(markdown, "", NOT_SCRIPT_URL)


def check_stored_markdown(rng):
    markdown = generate_text(rng, 40)
    for size in CHUNK_SIZES:
        for chunk in get_chunk_texts(markdown, size):
            assert len(chunk) <= size
            render_checked(chunk, NOT_SCRIPT_URL)


def check_pdf(rng):
    lines = [re.sub("[^ -~]", "", generate_text(rng, 4))[:70] for _ in range(5)]
    page = draw_text(760, "x", *lines, font=rng.choice(["Plain", "Bold", "Code"]))
    check_page_and_chunks(read_markdown(build_pdf(page), "application/pdf"), "".join(lines), NO_URL)


def check_workbook(rng):
    cells = {(row, column): f"x{generate_text(rng, 4)}" for row in range(2) for column in range(2)}
    markdown = read_markdown(build_ods(cells), "application/vnd.oasis.opendocument.spreadsheet")
    check_page_and_chunks(markdown, "".join(cells.values()), NO_URL)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "check",
    [
        check_html,
        check_plain_text,
        check_markdown_file,
        check_stored_markdown,
        check_pdf,
        check_workbook,
    ],
)
def test_generated_page_renders_as_text(check, seed):
    rng = random.Random(seed)
    for _ in range(CASES_PER_SEED):
        check(rng)
