"""Normalize data tables to rectangular grids for Markdown, and layout tables to plain blocks."""

from copy import copy

from turbohtml import Element, Text

from weightcrawl.extract.tables import get_rows, is_data_table

_TABLE_PART_TAGS = ("thead", "tbody", "tfoot", "tr", "td", "th", "caption")
_MAX_PADDING_RATIO = 8  # grid cells for each source cell; keeps the output linear in the input
_EXTRA_GRID_CELLS = 100  # allowed beyond that ratio, for small tables
_MAX_SPAN_DIGITS = 5  # a longer colspan or rowspan value is treated as 1
_MAX_REPEATED_TEXT = 100  # characters of a cell that is repeated in each row that it spans
_MAX_REPEATED_MARKUP = 1000  # characters of HTML in such a cell, as URLs are repeated too


def normalize_tables(content: Element, line_break: str) -> bool:
    """Normalize the tables in `content`, and return whether any data table remains.

    `line_break` separates the lines of a code block inside a cell.
    """
    tables = [(table, is_data_table(table)) for table in content.iter_elements("table")]
    for table, is_data in reversed(tables):  # inner ones first
        if is_data and _pad_to_grid(table):
            for code_block in table.select("pre"):
                _convert_to_inline_code(code_block, line_break)
        else:
            _flatten_layout_table(table)
    return any(table.tag == "table" for table, _ in tables)


def _flatten_layout_table(table: Element) -> None:
    """Replace the tags of `table` with `<div>` and `<span>`."""
    for cells in get_rows(table):
        # Short cells side by side, such as a bullet and its item, read best as one line.
        is_line = not any(cell.select_one("p,div,table,pre,br,ul,h1,h2,h3") for cell in cells)
        for cell in cells:
            cell.tag = "span" if is_line else "div"
        for cell in cells[1:]:
            cell.insert_before(Text(" "))
    for child in table:
        if type(child) is Element and child.tag in _TABLE_PART_TAGS:
            for part in (child, *child):
                if type(part) is Element and part.tag in _TABLE_PART_TAGS:
                    part.tag = "div"
    table.tag = "div"


def _pad_to_grid(table: Element) -> bool:
    """Pad `table` to a rectangular grid. Return False if it would be mostly padding."""
    rows = [cells for cells in get_rows(table) if cells]
    max_width = (_MAX_PADDING_RATIO * sum(map(len, rows)) + _EXTRA_GRID_CELLS) // len(rows)
    if table.select_one("[colspan],[rowspan]"):
        _expand_spans(rows, max_width)
    if (width := max(map(len, rows))) > max_width:
        return False
    for cells in rows:
        if len(cells) < width:
            cells[-1].insert_after(*(Element("td") for _ in range(width - len(cells))))
    if (caption := table.select_one("caption")) and caption.parent == table:
        caption.tag = "p"
        table.insert_before(caption)
    return True


def _expand_spans(rows: list[list[Element]], max_width: int) -> None:
    """Expand colspan and rowspan in `rows` to cells. Stop once a row exceeds `max_width`."""
    # By column: the last row that a cell reaches, and the cell to copy into the rows below it.
    row_spans: dict[int, tuple[int, Element]] = {}
    for row_index, cells in enumerate(rows):
        expanded: list[Element] = []
        for cell in (*cells, None):
            while (spanning := row_spans.get(len(expanded))) and spanning[0] >= row_index:
                expanded.append(copy(spanning[1]))
            if cell is not None:
                colspan, rowspan = _pop_span(cell, "colspan"), _pop_span(cell, "rowspan")
                for part in (
                    cell,
                    *(Element("td") for _ in range(min(colspan, max_width - len(expanded)) - 1)),
                ):
                    if rowspan > 1:
                        row_spans[len(expanded)] = row_index + rowspan - 1, _get_repeated_cell(part)
                    expanded.append(part)
        if len(expanded) > len(cells) and isinstance(row := cells[0].parent, Element):
            row.extend(expanded)
            cells[:] = expanded
        if len(expanded) > max_width:
            return


def _get_repeated_cell(cell: Element) -> Element:
    is_short = len(cell.text) <= _MAX_REPEATED_TEXT and len(cell.html) <= _MAX_REPEATED_MARKUP
    return cell if is_short else Element("td")


def _pop_span(cell: Element, name: str) -> int:
    """Remove the span attribute `name` from `cell`, and return its value (default 1)."""
    if (value := cell.attr(name)) is None:
        return 1
    del cell.attrs[name]
    return int(value) if value.strip().isdecimal() and len(value) <= _MAX_SPAN_DIGITS else 1


def _convert_to_inline_code(code_block: Element, line_break: str) -> None:
    nodes: list[Element | Text] = [Text(" ")]
    for line in filter(str.strip, code_block.text.splitlines()):
        nodes += Element("code", children=[Text(line)]), Text(line_break)
    code_block.replace_with(*nodes[:-1], Text(" "))
