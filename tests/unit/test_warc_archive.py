"""Indexing WARC files, and choosing a capture for replay."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.warc_records import build_warc_record
from weightcrawl.archive.replay import CorruptRecordError, WarcArchive
from weightcrawl.exceptions import UserError

SERIALIZERS = {
    "a.warc": b"".join,
    "a.warc.gz": lambda records: b"".join(gzip.compress(record, mtime=0) for record in records),
    "single-member.warc.gz": lambda records: gzip.compress(b"".join(records)),
}


def read_complete_bodies(directory, file_name, content):
    (directory / file_name).write_bytes(content)
    archive = WarcArchive(str(directory / file_name))
    bodies = {}
    for url in archive.iter_page_urls():
        try:
            capture = archive.find_capture(url, 10**6)
        except CorruptRecordError:
            continue
        if capture.is_complete:
            bodies[url.removeprefix("http://a.test")] = capture.body
    return bodies


@pytest.mark.parametrize("file_name", SERIALIZERS)
def test_latest_complete_successful_capture_is_selected(tmp_path, file_name):
    records = [
        build_warc_record("/changed", b"new", day=2),
        build_warc_record("/changed", b"old"),
        build_warc_record("/changed", b"busy", status=503, day=3),
        build_warc_record("/changed", b"ne", day=4, WARC_Truncated="time"),
        build_warc_record("/changed", record_type="revisit", status=304, day=5),
        build_warc_record("/copy", b"old", "revisit", day=2),
        build_warc_record("/orphan", b"elsewhere", "revisit"),
        build_warc_record("/missing", b"no", status=404),
        build_warc_record("/nested", build_warc_record("/inner", b"a WARC in a WARC")),
    ]
    assert read_complete_bodies(tmp_path, file_name, SERIALIZERS[file_name](records)) == {
        "/changed": b"new",
        "/copy": b"old",
        "/nested": build_warc_record("/inner", b"a WARC in a WARC"),
    }


@given(st.sampled_from(["a.warc", "a.warc.gz"]), st.integers(0, 4), st.data())
def test_corruption_loses_one_record_and_never_yields_a_wrong_body(
    tmp_path_factory, file_name, corrupt_index, data
):
    pages = {f"/{n}": b"page %d " % n * 30 for n in range(5)}
    parts = [
        SERIALIZERS[file_name]([build_warc_record(path, body)]) for path, body in pages.items()
    ]
    start = data.draw(st.integers(0, len(parts[corrupt_index]) - 1))
    end = data.draw(st.integers(start, len(parts[corrupt_index])))
    parts[corrupt_index] = (
        parts[corrupt_index][:start]
        + bytes(data.draw(st.integers(0, 50)))
        + parts[corrupt_index][end:]
    )
    bodies = read_complete_bodies(tmp_path_factory.mktemp("warc"), file_name, b"".join(parts))
    assert bodies.items() >= {
        (path, body) for path, body in pages.items() if path != f"/{corrupt_index}"
    }
    assert set(bodies.values()) <= set(pages.values())


def test_invalid_archive_location_is_refused(tmp_path):
    (tmp_path / "a.warc").write_text("<html>")
    for location in (tmp_path, tmp_path / "absent"):
        with pytest.raises(UserError, match="WARC file"):
            WarcArchive(str(location))
