"""File exporters keep every value, whatever the types and names in a column."""

import csv
import io
import json
import math
from datetime import UTC, date, datetime
from decimal import Decimal
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from weightcrawl.feeds import parquet
from weightcrawl.feeds.exporters import CsvExporter, JsonExporter, JsonLinesExporter, XmlExporter
from weightcrawl.feeds.parquet import ParquetExporter


def export_rows(exporter_class, rows, **options):
    file = io.BytesIO()
    exporter = exporter_class(file, **options)
    exporter.start_exporting()
    for row in rows:
        exporter.export_item(row)
    exporter.finish_exporting()
    return io.BytesIO(file.getvalue())


def read_csv(rows):
    text = export_rows(CsvExporter, rows).read().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def is_equivalent(actual, expected):
    """Return True if the values are equal, apart from the conversions in docs/feeds.md."""
    if isinstance(expected, dict):
        names = {*actual, *expected}
        return all(is_equivalent(actual.get(name), expected.get(name)) for name in names)
    if isinstance(expected, list):
        return all(map(is_equivalent, actual, expected, strict=True))
    if isinstance(expected, str):
        return actual == expected.replace("\ud800", "\ufffd")
    if isinstance(expected, float) and not math.isfinite(expected):
        return actual is None or repr(actual) == repr(expected)
    if isinstance(expected, int) and not -(2**63) <= expected < 2**64:
        return actual == str(expected)
    return actual == expected and isinstance(actual, bool) == isinstance(expected, bool)


scalars = (
    st.booleans()
    | st.sampled_from([0, -1, 2**53, 2**53 + 1, -(2**63), 2**63, 2**64 - 1, 2**64, -(10**40)])
    | st.floats()
    | st.text('a1\0\ud800🍵\n"', max_size=3)
)
values = st.recursive(
    st.none() | scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "", "\0"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=400)
@given(st.lists(values, max_size=5), st.sampled_from(["v", "", "fetched_at"]))
@example([0.5, True], "v")
@example([{"a": 2**53 + 1}, None, {"a": 0.5}], "v")
@example([[2**53 + 1], [], [0.5]], "v")
@example(["2026-01-01T00:00:00.000001Z"], "fetched_at")
@example(["2026-01-01", 5], "fetched_at")
def test_parquet_and_json_keep_every_value(column, name):
    rows = [{name: value} for value in column]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "_MAX_GROUP_ROWS", 2)
        for exporter in (ParquetExporter, JsonLinesExporter):
            actual = list(exporter.read_rows(export_rows(exporter, rows), encoding=None))
            assert is_equivalent(actual, rows)


def test_parquet_keeps_long_integers_before_a_late_float():
    rows = [{"v": 2**53 + 1}] * 10_000 + [{"v": 0.5}]
    assert list(ParquetExporter.read_rows(export_rows(ParquetExporter, rows))) == rows


@pytest.mark.parametrize(
    ("column", "expected_type"),
    [
        ([2**53, 0.5], pa.float64()),
        ([1, 2**64 - 1], pa.uint64()),
        ([date(2026, 1, 1), None], pa.date32()),
        ([Decimal("1.5"), Decimal("100.25")], pa.decimal128(5, 2)),
        ([datetime(2026, 1, 1, tzinfo=UTC)], pa.timestamp("us", "UTC")),
        ([json.loads("[" * 100 + "]" * 100)], pa.json_()),
    ],
)
def test_parquet_uses_the_narrowest_exact_type(column, expected_type):
    rows = [{"v": value} for value in column]
    file = export_rows(ParquetExporter, rows)
    assert pq.read_schema(file).types == [expected_type]
    assert list(ParquetExporter.read_rows(file)) == rows


@given(st.lists(scalars, min_size=1, max_size=5))
def test_csv_keeps_every_scalar(column):
    cells = [row["1"].removeprefix("'") for row in read_csv([{"url": "u", 1: v} for v in column])]
    assert cells == [str(value).replace("\ud800", "\ufffd") for value in column]


@pytest.mark.parametrize("text", ["=1+1", " @A1", "\0=1+1", "\ufeff+A1", "\n-A1", "＝1"])
def test_csv_escapes_formulas_in_cells_and_header(text):
    assert read_csv([{"url": "u", text: text}]) == [{"url": "u", f"'{text}": f"'{text}"}]


def test_xml_keeps_fields_whose_element_names_collide():
    row = {"a b": "1", "a_b": "2", "a/b": "3", "m²": "4", "": "5", "①": "6"}
    [item] = ElementTree.parse(export_rows(XmlExporter, [row])).getroot()
    assert [element.text for element in item] == list(row.values())
    assert item.findtext("a_b") == "2"


def remove_nulls(value):
    if isinstance(value, dict):
        return {key: remove_nulls(part) for key, part in value.items() if part is not None}
    return list(map(remove_nulls, value)) if isinstance(value, list) else value


field_names = st.sampled_from("abc")
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.just(0.5) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(field_names, inner),
    max_leaves=5,
)


@settings(max_examples=150)
@given(st.lists(st.fixed_dictionaries({"url": st.text(), "data": json_values}), max_size=5))
def test_exported_rows_round_trip(rows):
    for exporter, encoding in ((JsonExporter, "gbk"), (JsonLinesExporter, None)):
        file = export_rows(exporter, rows, encoding=encoding)
        assert list(exporter.read_rows(file, encoding=encoding)) == rows
    assert len(list(CsvExporter.read_rows(export_rows(CsvExporter, rows), encoding=None))) == len(
        rows
    )
    assert remove_nulls(
        list(ParquetExporter.read_rows(export_small_row_groups(rows)))
    ) == remove_nulls(rows)


def export_small_row_groups(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "_MAX_GROUP_ROWS", 2)
        return export_rows(ParquetExporter, rows)


def test_parquet_schema_covers_later_row_groups():
    rows = [{"price": None}, {"price": 1}, {"price": 2.5, "tags": ["a"]}]
    schema = pq.read_schema(export_small_row_groups(rows))
    assert (schema.types[0], schema.types[1].value_type) == (pa.float64(), pa.string())
