"""Chunking of Markdown, on chosen examples."""

import pytest

from tests.support.chunking import URL, build_chunk_texts, build_chunks, make_prose


def test_chunk_has_heading_path_and_section_link():
    sections = ["# Tea", "## Green *tea*", "### Sencha", "## 乌龙"]
    anchors = [("Tea", None), ("Green tea", "green"), ("Sencha", None), ("乌龙", "乌 龙")]
    chunks = build_chunks(
        "\n\n".join(f"{head}\n\n{make_prose(head[-2:])}" for head in sections), 300, anchors
    )
    assert [(chunk["headings"], chunk["link"].removeprefix(URL)) for chunk in chunks] == [
        (["Tea"], ""),
        (["Tea", "Green tea"], "#green"),
        (["Tea", "Green tea", "Sencha"], "#green"),
        (["Tea", "乌龙"], "#%E4%B9%8C%20%E9%BE%99"),
    ]


def test_heading_scope_ends_with_its_list():
    methods = "".join(f"    - ### {name}\n\n      {make_prose(name)}\n" for name in ("push", "pop"))
    markdown = f"# Stack\n\n{make_prose('top')}\n\n- ## Methods\n{methods}\n{make_prose('end')}"
    chunks = build_chunks(markdown, 300, [("Stack", None), ("push", "push(E)"), ("pop", "pop()")])
    assert [(chunk["headings"][1:], chunk["link"].removeprefix(URL)) for chunk in chunks] == [
        ([], ""),
        (["Methods", "push"], "#push(E)"),
        (["Methods", "pop"], "#pop()"),
        ([], ""),
    ]
    assert chunks[2]["markdown"] == f"- ### pop\n\n  {make_prose('pop')}"


def test_small_sections_are_merged():
    markdown = f"# Tea\n\n## Note\n\nShort.\n\n## Brewing\n\n{make_prose('brewing')}"
    [chunk] = build_chunks(markdown)
    assert (chunk["markdown"], chunk["headings"]) == (markdown, ["Tea", "Brewing"])


def test_code_comment_is_not_a_heading():
    [chunk] = build_chunks(
        f"# Tea\n\n{make_prose('a')}\n\n```sh\n# brew it\n\n{make_prose('b', 2)}\n```"
    )
    assert chunk["headings"] == ["Tea"]
    assert len(build_chunks(f"{make_prose('a')}\n\n    # brew it\n    {make_prose('b', 2)}")) == 1


@pytest.mark.parametrize(
    ("paragraph", "suffix"),
    [
        (make_prose("one", 40), "tea."),
        ("".join(f"第{n}句说：“茶叶要用热水泡。”" for n in range(80)), "。”"),
    ],
    ids=["English", "Chinese"],
)
def test_long_paragraph_is_split_between_sentences(paragraph, suffix):
    chunks = build_chunk_texts(paragraph)
    assert len(chunks) > 3
    assert all(text.endswith(suffix) for text in chunks)


def test_long_heading_is_truncated():
    chunks = build_chunks(f"# {make_prose('one', 100)}")
    assert {len(heading) for chunk in chunks for heading in chunk["headings"]} == {300}


def test_equal_sections_have_different_ids():
    chunks = build_chunks(f"## Note\n\n{make_prose('a')}\n\n" * 3)
    assert len({chunk["id"] for chunk in chunks}) == 3


def test_edit_changes_one_id_in_a_long_section():
    paragraphs = [f"Paragraph {n} begins here. {make_prose(n, 2)}" for n in range(100)]
    before = {chunk["id"] for chunk in build_chunks("\n\n".join(paragraphs), 1500)}
    paragraphs[3] += " Indeed."
    after = {chunk["id"] for chunk in build_chunks("\n\n".join(paragraphs), 1500)}
    assert len(before) > 6
    assert (len(before - after), len(after - before)) == (1, 1)
