"""JSON, CSV and XML exporters that leave non-ASCII text unescaped, and can read their output."""

import codecs
import csv
import io
import json
import math
import re
import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from tempfile import TemporaryFile
from typing import IO, Any

import orjson
from lxml import etree
from scrapy.exporters import BaseItemExporter, XmlItemExporter
from scrapy.utils.serialize import ScrapyJSONEncoder

from weightcrawl.feeds.fields import ABSENT, get_field_value, get_output_names
from weightcrawl.rows import Row
from weightcrawl.store.serialization import normalize_value, to_json
from weightcrawl.utils.terminal import escape_json_controls

_READ_CHUNK_CHARACTERS = 1 << 20  # trades memory for fewer reads of a JSON array
_TRAILER_CHARACTERS = 1 << 10  # bounds the search for data after a JSON array
_MAX_CSV_FIELD_CHARACTERS = 2**31 - 1  # the largest limit that `csv` accepts on every platform

_FORMULA = re.compile(r"[\s\x00-\x1f\u200b\ufeff]*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_ELEMENT_SEPARATOR = re.compile(r"[\s,]*")
_INVALID_XML_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# XML 1.0, section 2.3, excludes the last few, which Python counts as word characters.
_INVALID_XML_NAME = re.compile(r"^(?![^\W\d])|[^\w.-]|[\x80-\xbf\u2150-\u217f\u2460-\u2bff]")


def _escape_json_characters(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


codecs.register_error("weightcrawl.json", _escape_json_characters)


class RowExporter(BaseItemExporter):
    """An exporter for stored rows as well as items, with field paths such as `data.price`."""

    @classmethod
    @abstractmethod
    def read_rows(cls, file: IO[bytes], **options: Any) -> Iterator[Any]:
        """Yield the rows of `file`, which was exported with `options`, or raise ValueError."""

    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        """Return the output name and value of each exported field of `item`.

        A missing field has `default_value` if `include_empty`, and is otherwise omitted.
        """
        if not isinstance(item, Row | dict):
            return super().get_serialized_fields(item, default_value, include_empty)
        fields = item.fields if isinstance(item, Row) else item
        if self.fields_to_export is None:
            return fields.items()
        names = get_output_names(self.fields_to_export)
        if fields.get("gone") is True:  # without `gone`, the row would look like an empty page
            names.setdefault("gone", "gone")
        include_empty = self.export_empty_fields if include_empty is None else include_empty
        default = default_value if include_empty else ABSENT
        values = (
            (name, get_field_value(fields, source, default)) for source, name in names.items()
        )
        return [(name, value) for name, value in values if value is not ABSENT]

    def serialize_item(self, item: Any) -> bytes:
        """Return the exported fields of `item` as UTF-8 JSON, reusing a stored row's JSON."""
        if isinstance(item, Row) and self.fields_to_export is None:
            return item.json
        return to_json(dict(self.get_serialized_fields(item)))


class JsonLinesExporter(RowExporter):
    """Write one JSON object per line to `file`."""

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        self.file = file
        self._is_terminal = file is getattr(sys.stdout, "buffer", None) and sys.stdout.isatty()
        encoding = codecs.lookup(self.encoding or "utf-8")
        self._encoder = None
        if encoding.name != "utf-8":
            self._encoder = encoding.incrementalencoder("weightcrawl.json")

    @classmethod
    def read_rows(cls, file: IO[bytes], **options: Any) -> Iterator[Any]:
        """Yield the value on each line of `file`, in the encoding that `options` gives."""
        return (orjson.loads(line) for line in _open_text_stream(file, options) if line.strip())

    def export_item(self, item: Any) -> None:
        """Write `item` as one line."""
        self._write_utf8(self._encode_item(item))
        self._write_utf8(b"\n")

    def _encode_item(self, item: Any, indent: int | None = None) -> bytes:
        if not (indent or self._kwargs):
            return self.serialize_item(item)
        options: dict[str, Any] = {"ensure_ascii": False, "indent": indent} | self._kwargs
        fields = normalize_value(dict(self.get_serialized_fields(item)))
        return ScrapyJSONEncoder(**options).encode(fields).encode()

    def _write_utf8(self, utf8: bytes) -> None:
        if self._is_terminal:
            utf8 = escape_json_controls(utf8)
        self.file.write(self._encoder.encode(utf8.decode()) if self._encoder else utf8)


class JsonExporter(JsonLinesExporter):
    """Write one JSON array of objects."""

    _separator = b"\n"

    @classmethod
    def read_rows(cls, file: IO[bytes], **options: Any) -> Iterator[Any]:
        """Yield the array's elements incrementally, since `file` may be larger than memory."""
        stream = _open_text_stream(file, options)
        decoder = json.JSONDecoder()
        text = stream.read(_READ_CHUNK_CHARACTERS).lstrip()
        offset = len("[")
        if not text.startswith("["):
            raise ValueError("it is not a JSON array")
        while True:
            offset = _ELEMENT_SEPARATOR.match(text, offset).end()  # type: ignore[union-attr]
            if text.startswith("]", offset):
                break
            try:
                row, offset = decoder.raw_decode(text, offset)
            except ValueError:
                if not (chunk := stream.read(max(len(text) - offset, _READ_CHUNK_CHARACTERS))):
                    raise
                text = text[offset:] + chunk
                offset = 0
            else:
                yield row
        if (text[offset + 1 :] + stream.read(_TRAILER_CHARACTERS)).strip():
            raise ValueError("it has data after its JSON array")

    def start_exporting(self) -> None:
        """Open the array."""
        self._write_utf8(b"[")

    def export_item(self, item: Any) -> None:
        """Write `item` as the next element."""
        self._write_utf8(self._separator)
        self._write_utf8(self._encode_item(item, self.indent or None))
        self._separator = b",\n"

    def finish_exporting(self) -> None:
        """Close the array."""
        self._write_utf8(b"\n]\n")


class CsvExporter(RowExporter):
    """Write CSV to `file`. Rows are spooled, because the header must name the fields of all.

    The parameters are those of Scrapy's CsvItemExporter, but without `join_multivalued` a list is
    written as JSON.
    """

    def __init__(
        self,
        file: IO[bytes],
        include_headers_line: bool = True,
        join_multivalued: str | None = None,
        errors: str = "xmlcharrefreplace",
        **options: Any,
    ) -> None:
        super().__init__(dont_fail=True, **options)
        self.file = file
        self._has_header = include_headers_line
        self._list_separator = join_multivalued
        self._errors = errors
        self._columns = dict.fromkeys(get_output_names(self.fields_to_export).values())
        self._spool_file = TemporaryFile()  # noqa: SIM115

    @classmethod
    def read_rows(cls, file: IO[bytes], **options: Any) -> Iterator[Any]:
        """Yield each row of `file` as a dict of strings, using the CSV dialect in `options`."""
        if not options.get("include_headers_line", True):
            raise ValueError("it has no header")
        csv.field_size_limit(_MAX_CSV_FIELD_CHARACTERS)
        names = ("dialect", *dir(csv.Dialect))
        dialect = {name: options[name] for name in options if name in names}
        try:
            yield from csv.DictReader(_open_text_stream(file, options), **dialect)
        except csv.Error as error:
            raise ValueError(error) from None

    def export_item(self, item: Any) -> None:
        """Spool `item`, and add its fields to the header."""
        fields = self.get_serialized_fields(item)
        cells = {normalize_value(str(name)): self._format_cell(value) for name, value in fields}
        self._columns.update(dict.fromkeys(cells))
        self._spool_file.write(to_json(cells) + b"\n")

    def finish_exporting(self) -> None:
        """Write the header and the spooled rows."""
        # Without the byte order mark, Excel reads Chinese as mojibake.
        stream = io.TextIOWrapper(self.file, self.encoding or "utf-8-sig", self._errors, newline="")
        writer = csv.writer(stream, **self._kwargs)
        if self._has_header and self._columns:
            writer.writerow(map(self._format_cell, self._columns))
        with self._spool_file:
            self._spool_file.seek(0)
            for row in map(orjson.loads, self._spool_file):
                writer.writerow(map(row.get, self._columns))
        stream.detach()

    def _format_cell(self, value: Any) -> Any:
        """Serialize a nested `value`, and escape text that a spreadsheet would run as a formula."""
        is_list = isinstance(value, list)
        if (
            is_list
            and self._list_separator is not None
            and all(isinstance(element, str) for element in value)
        ):
            value = self._list_separator.join(value)
        elif is_list or isinstance(value, dict):
            return to_json(value).decode()
        if isinstance(value, float) and not math.isfinite(value):
            value = str(value)  # the temporary JSON file would hold null
        if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
            return f"'{value}"
        return value


class XmlExporter(XmlItemExporter, RowExporter):
    """Scrapy's XML exporter, made well-formed for any characters in values and field names."""

    @classmethod
    def read_rows(cls, file: IO[bytes], **options: Any) -> Iterator[Any]:
        """Yield each item element of `file` as nested dicts, lists and strings."""
        try:
            for _, element in etree.iterparse(file, resolve_entities=False, huge_tree=True):
                root = element.getparent()
                if root is not None and root.getparent() is None:
                    yield _parse_xml_element(element)
                    root.remove(element)
        except etree.XMLSyntaxError as error:
            raise ValueError(error.msg) from None

    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        """Return the fields of `item`, with valid, distinct element names and valid text."""
        fields = dict(super().get_serialized_fields(item, default_value, include_empty))
        return list(_sanitize_for_xml(fields).items())


def _sanitize_for_xml(value: Any) -> Any:
    if isinstance(value, Mapping):
        elements: dict[str, Any] = {}
        for name, part in value.items():
            tag = _INVALID_XML_NAME.sub("_", str(name))
            while tag in elements or (tag != name and tag in value):
                tag += "_"
            elements[tag] = _sanitize_for_xml(part)
        return elements
    if isinstance(value, list):
        return list(map(_sanitize_for_xml, value))
    return _INVALID_XML_TEXT.sub(" ", value) if isinstance(value, str) else value


def _parse_xml_element(element: Any) -> Any:
    if not len(element):
        return element.text or ""
    if all(child.tag == "value" for child in element):
        return list(map(_parse_xml_element, element))
    return {child.tag: _parse_xml_element(child) for child in element}


def _open_text_stream(file: IO[bytes], options: Mapping[str, Any]) -> IO[str]:
    encoding = codecs.lookup(options["encoding"] or "utf-8").name
    return io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding, newline="")
