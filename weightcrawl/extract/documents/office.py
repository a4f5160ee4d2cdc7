"""Convert Word, Excel, PowerPoint, OpenDocument and RTF files to simple HTML."""

from collections.abc import Iterable
from html import escape
from itertools import compress

import anydoc

from weightcrawl.extract.documents.document import Unreadable
from weightcrawl.extract.documents.headings import looks_like_heading
from weightcrawl.extract.documents.office_properties import read_properties
from weightcrawl.extract.documents.properties import DocumentProperties
from weightcrawl.extract.documents.workbooks import convert_large_workbook

_STYLE_TAGS = {"code": "code", "strike": "del", "italic": "em", "bold": "strong"}
_WORKBOOK_FORMATS = ("xlsx", "ods")  # anydoc names every Excel format "xlsx"

type _Grid = list[list[anydoc.CellSlot]]


def convert_to_html(body: bytes) -> tuple[str, DocumentProperties]:
    """Return the HTML and the properties of the office file in `body`, or raise Unreadable."""
    # The format of an encrypted package is undetectable; any package reader reports encryption.
    file_format = anydoc.format_from_bytes(body) or "docx"
    is_workbook = file_format in _WORKBOOK_FORMATS
    if is_workbook and (markup := convert_large_workbook(body, file_format)):
        return markup, read_properties(body)
    try:
        document = anydoc.to_document(body, file_format)
    except anydoc.EncryptedError:
        raise Unreadable("locked_document", "the file requires a password") from None
    except anydoc.ResourceLimitError as error:
        if is_workbook and (markup := convert_large_workbook(body, file_format, force=True)):
            return markup, read_properties(body)
        raise Unreadable("too_big_to_read", str(error)) from None
    except anydoc.ConvertError as error:
        raise Unreadable("broken_document", str(error)) from None
    return _OfficeHtmlRenderer(document, is_workbook=is_workbook).render_html(), read_properties(
        body
    )


def _remove_empty_rows_and_columns(grid: _Grid) -> _Grid:
    """Return `grid` without empty rows and columns. Merged cells are kept for their spans."""
    filled = [[index for index, slot in enumerate(row) if _is_filled(slot.cell)] for row in grid]
    columns = sorted({index for indexes in filled for index in indexes})
    return [[row[i] for i in columns if i < len(row)] for row in compress(grid, filled)]


def _is_filled(cell: anydoc.Cell | None) -> bool:
    if cell is None or cell.col_span * cell.row_span > 1:
        return True
    return any(block.kind != "paragraph" or block.content for block in cell.blocks)


class _OfficeHtmlRenderer:
    """Renders an anydoc `document` as HTML."""

    def __init__(self, document: anydoc.Document, *, is_workbook: bool) -> None:
        self._is_workbook = is_workbook
        self._body = document.blocks
        self._notes = document.notes
        self._note_numbers = {note.id: number for number, note in enumerate(self._notes, 1)}

    def render_html(self) -> str:
        """Return the body as HTML, followed by the footnotes as an ordered list."""
        has_headings = any(block.kind == "heading" for block in self._body)
        body = "".join(
            map(self._render_block if has_headings else self._render_block_or_heading, self._body)
        )
        notes = "".join(f"<li>{self._render_blocks(note.blocks)}</li>" for note in self._notes)
        return f"{body}<hr><ol>{notes}</ol>" if notes else body

    def _render_block_or_heading(self, block: anydoc.Block) -> str:
        """Render `block`, as a heading if it looks like one. Many authors use no heading styles."""
        if block.kind == "paragraph":
            texts = [inline for inline in block.content or () if inline.kind == "text"]
            text = "".join(inline.text or "" for inline in texts).strip()
            is_bold = all(run.style and run.style.bold for run in texts if (run.text or "").strip())
            if looks_like_heading(text, is_bold=is_bold):
                return f"<h2>{self._render_inlines(block.content, is_styled=False)}</h2>"
        return self._render_block(block)

    def _render_blocks(self, blocks: list[anydoc.Block]) -> str:
        if len(blocks) == 1 and blocks[0].kind == "paragraph":
            return self._render_inlines(blocks[0].content)
        return "".join(map(self._render_block, blocks))

    def _render_block(self, block: anydoc.Block) -> str:
        match block.kind:
            case "heading":
                tag = f"h{block.level}"
                return f"<{tag}>{self._render_inlines(block.content, is_styled=False)}</{tag}>"
            case "list" if list_block := block.list:
                tag = "ul" if list_block.marker == "bullet" else "ol"
                items = "".join(
                    f"<li>{self._render_blocks(item.blocks)}</li>" for item in list_block.items
                )
                return f'<{tag} start="{list_block.start}">{items}</{tag}>'
            case "table" if table := block.table:
                return self._render_table(table)
            case "block_quote":
                return f"<blockquote>{self._render_blocks(block.blocks or [])}</blockquote>"
            case "code_block" | "math":
                return f"<pre>{escape(block.text or '')}</pre>"
            case "rule":
                return "<hr>"
        return f"<p>{self._render_inlines(block.content)}</p>"

    def _render_table(self, table: anydoc.Table) -> str:
        grid = _remove_empty_rows_and_columns(table.grid) if self._is_workbook else table.grid
        rows = ([cell for slot in row if (cell := slot.cell)] for row in grid)
        if table.kind == "layout":
            return "".join(
                self._render_block(block) for row in rows for cell in row for block in cell.blocks
            )
        lines = (
            "<tr>" + "".join(self._render_cell(cell, "th" if index == 0 else "td") for cell in row)
            for index, row in enumerate(rows)
        )
        return f"<table>{''.join(lines)}</table>"

    def _render_cell(self, cell: anydoc.Cell, tag: str) -> str:
        columns, rows = cell.col_span, cell.row_span
        spans = f' colspan="{columns}" rowspan="{rows}"' if columns * rows > 1 else ""
        return f"<{tag}{spans}>{self._render_blocks(cell.blocks)}"

    def _render_inlines(
        self, inlines: Iterable[anydoc.Inline] | None, *, is_styled: bool = True
    ) -> str:
        return "".join(self._render_inline(inline, is_styled) for inline in inlines or ())

    def _render_inline(self, inline: anydoc.Inline, is_styled: bool) -> str:
        match inline.kind:
            case "link" if target := inline.target:
                text = self._render_inlines(inline.content, is_styled=is_styled)
                is_internal = target.kind == "anchor"
                return text if is_internal else f'<a href="{escape(target.value)}">{text}</a>'
            case "note_ref":
                return f"[{self._note_numbers.get(inline.note_id or '', '')}]"
            case "line_break":
                return "<br>"
            case "checkbox":
                return "☑ " if inline.checked else "☐ "
        text = escape(inline.text or "", quote=False)
        if is_styled and (style := inline.style):
            for name, tag in _STYLE_TAGS.items():
                if getattr(style, name):
                    text = f"<{tag}>{text}</{tag}>"
        return text
