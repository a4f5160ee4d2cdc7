"""Property-based tests of chunking, which are too slow for the unit tier."""

import re
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.chunking import build_chunk_texts, build_chunks, make_prose

parse_markdown = MarkdownIt("commonmark").enable("table").parse

words = st.text("abcdeXYZ茶叶", min_size=1, max_size=9)
lines = st.lists(words, min_size=1, max_size=8).map(" ".join)
sentences = st.builds("{}{}".format, lines, st.sampled_from([". ", "。", ", ", "! ", " "]))
paragraphs = st.lists(sentences, min_size=1, max_size=20).map("".join).map(str.strip)
headings = st.builds(lambda level, text: f"{'#' * level} {text}", st.integers(1, 4), lines)
code_lines = st.lists(
    st.builds("{}{}".format, st.sampled_from(["", "    ", "# ", "```"]), lines),
    min_size=1,
    max_size=30,
)
codes = code_lines.map(lambda body: "\n".join(["````python", *body, "````"]))
table_rows = st.lists(st.tuples(words, lines | paragraphs), min_size=1, max_size=20)
bullets = st.lists(paragraphs | headings, min_size=1, max_size=5).map(
    lambda x: "- " + "\n- ".join(x)
)


def make_table(rows):
    return "\n".join(["| 0 | 1 |", "| --- | --- |", *(f"| {a} | {b} |" for a, b in rows)])


blocks = st.lists(paragraphs | headings | codes | table_rows.map(make_table) | bullets, max_size=8)
sizes = st.integers(150, 600)
few_examples = settings(max_examples=40)


def get_letters(text):
    """Return the generated letters in `text`, without what a split of code or a table repeats."""
    return re.sub(r"python|[^a-eXYZ茶叶]", "", text)


@few_examples
@given(blocks, st.integers(50, 600))
def test_chunks_preserve_text_order_and_size_limit(blocks, size):
    markdown = "\n\n".join(blocks)
    chunks = build_chunks(markdown, size)
    assert all(0 < len(chunk["markdown"]) <= size for chunk in chunks)
    assert "".join(get_letters(chunk["markdown"]) for chunk in chunks) == get_letters(markdown)
    assert len({chunk["id"] for chunk in chunks}) == len(chunks)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"\n\n #|->=`~茶[", "```", "| - |", "x" * 30])).map("".join))
def test_arbitrary_text_is_split_without_loss(markdown):
    chunks = build_chunk_texts(markdown, 50)
    assert all(len(text) <= 50 for text in chunks)
    assert not Counter(re.findall(r"\w", markdown)) - Counter("".join(chunks))


@few_examples
@given(code_lines, sizes, st.sampled_from(["", "> ", "- "]))
def test_long_code_is_split_into_fenced_blocks(code, size, margin):
    indent = margin.replace("-", " ")
    markdown = f"{margin}````python\n" + "\n".join(indent + line for line in [*code, "````"])
    fences = [
        t for text in build_chunk_texts(markdown, size) for t in parse_markdown(text) if t.content
    ]
    assert {(token.type, token.info) for token in fences} == {("fence", "python")}
    assert "".join(token.content for token in fences).splitlines() == code


@few_examples
@given(table_rows, sizes)
def test_long_table_is_split_with_repeated_header(rows, size):
    columns = ["", ""]
    for text in build_chunk_texts(make_table(rows), size):
        tokens = parse_markdown(text)
        assert (tokens[0].type, tokens[-1].type) == ("table_open", "table_close")
        cells = [token.content for token in tokens if token.type == "inline"]
        assert cells[:2] == ["0", "1"]
        columns = [
            column + get_letters("".join(cells[index::2])) for index, column in enumerate(columns)
        ]
    assert columns == [get_letters("".join(cells)) for cells in zip(*rows, strict=True)]


@few_examples
@given(st.lists(paragraphs, min_size=3, max_size=3), blocks, st.integers(0, 2), sizes)
def test_edit_preserves_ids_of_other_sections(bodies, added, edited, size):
    def get_other_section_ids(bodies):
        # A small piece may join the section next to it, so each begins and ends with a large one.
        markdown = "\n\n".join(
            f"# S{n}\n\n{make_prose(n)}\n\n{body}\n\n{make_prose('end')}"
            for n, body in enumerate(bodies)
        )
        others = [f"S{n}" for n in range(3) if n != edited]
        return {
            chunk["id"] for chunk in build_chunks(markdown, size) if chunk["headings"][0] in others
        }

    changed = list(bodies)
    changed[edited] = "\n\n".join([*(b for b in added if "# " not in b), bodies[edited]])
    assert get_other_section_ids(changed) == get_other_section_ids(bodies)
