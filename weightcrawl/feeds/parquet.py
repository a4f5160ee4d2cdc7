"""The Parquet exporter, which infers a type for each column."""

import pickle
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, Any

import orjson

from weightcrawl.exceptions import UserError
from weightcrawl.feeds.exporters import RowExporter
from weightcrawl.feeds.fields import get_output_names
from weightcrawl.rows import Row
from weightcrawl.store.serialization import normalize_value, to_json

try:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from weightcrawl.feeds.parquet_types import (
        JSON_TYPE,
        TIMESTAMP_TYPE,
        ColumnType,
        parse_timestamp,
    )
except ImportError:
    raise UserError("A Parquet feed needs pyarrow: install the `parquet` extra.") from None

_MAX_GROUP_BYTES = 8 << 20  # of JSON in a row group, which bounds the memory use
_MAX_GROUP_ROWS = 10_000  # in a row group, which bounds the memory use of small rows
_READ_BATCH_ROWS = 100  # bounds the memory use of reading a feed back


class ParquetExporter(RowExporter):
    """Write Parquet to `file`. Row groups are spooled, because the schema must fit all of them."""

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        self.file = file
        self._column_types = {
            name: ColumnType(name) for name in get_output_names(self.fields_to_export).values()
        }
        self._rows: list[dict[str, Any] | bytes] = []  # bytes are a row's JSON
        self._group_bytes = 0
        self._group_count = 0
        self._spool_file = TemporaryFile()  # noqa: SIM115

    @classmethod
    def read_rows(cls, file: IO[bytes], **options: Any) -> Iterator[Any]:
        """Yield each row of `file` as a dict, with JSON columns parsed."""
        for batch in pq.ParquetFile(file).iter_batches(_READ_BATCH_ROWS):
            columns = map(_read_column_values, batch.columns)
            for values in zip(*columns, strict=True):
                yield dict(zip(batch.column_names, values, strict=True))

    def export_item(self, item: Any) -> None:
        """Add `item` to the current row group, and widen the column types to hold it."""
        fields = dict(self.get_serialized_fields(item))
        if not isinstance(item, Row):
            fields = normalize_value({str(name): value for name, value in fields.items()})
        for name, value in fields.items():
            if name not in self._column_types:
                self._column_types[name] = ColumnType(name)
            self._column_types[name].add_value(value)
        self._group_bytes += len(document := self.serialize_item(item))
        # Parsing a stored row again is cheaper than pickling its objects.
        self._rows.append(document if isinstance(item, Row) else fields)
        if self._group_bytes > _MAX_GROUP_BYTES or len(self._rows) == _MAX_GROUP_ROWS:
            self._spool_row_group()

    def _spool_row_group(self) -> None:
        pickle.dump(self._rows, self._spool_file, pickle.HIGHEST_PROTOCOL)
        self._rows = []
        self._group_bytes = 0
        self._group_count += 1

    def finish_exporting(self) -> None:
        """Write the spooled row groups with the final schema."""
        if self._rows:
            self._spool_row_group()
        types = {name: column.get_arrow_type() for name, column in self._column_types.items()}
        schema = pa.schema(types or {"url": pa.string()})  # readers refuse a file without columns
        options = {"compression": "zstd"} | self._kwargs
        self._spool_file.seek(0)
        with self._spool_file, pq.ParquetWriter(self.file, schema, **options) as writer:
            for _ in range(self._group_count):
                spooled = pickle.load(self._spool_file)
                rows = [orjson.loads(row) if isinstance(row, bytes) else row for row in spooled]
                columns = [
                    _build_array([row.get(field.name) for row in rows], field.type)
                    for field in schema
                ]
                writer.write_batch(pa.record_batch(columns, schema=schema))


def _build_array(values: list[Any], arrow_type: Any) -> Any:
    if arrow_type == JSON_TYPE:
        values = [None if value is None else to_json(value).decode() for value in values]
    elif arrow_type == TIMESTAMP_TYPE:
        values = list(map(parse_timestamp, values))
    return pa.array(values, arrow_type)


def _read_column_values(column: Any) -> list[Any]:
    values: list[Any] = column.to_pylist(maps_as_pydicts="strict")
    return [text and orjson.loads(text) for text in values] if column.type == JSON_TYPE else values
