"""The mirror's file names."""

from pathlib import PurePosixPath, PureWindowsPath

from hypothesis import assume, given
from hypothesis import strategies as st

from weightcrawl.archive.mirror import Mirror, build_file_name
from weightcrawl.extract import media
from weightcrawl.urls.canonical import BaseUrl

COLLIDING_SEGMENTS = st.sampled_from(
    ["a", "A", "a.html", "index.html", "", "nul", "%2e%2e%2f", "a.", "?a", "~"]
)


@given(st.lists(st.lists(COLLIDING_SEGMENTS, max_size=3).map("/".join), max_size=30))
def test_file_names_never_collide_or_escape(paths):
    urls = {BaseUrl("http://a.test/").resolve_href(f"http://a.test/{path}") for path in paths}
    names = {PurePosixPath(build_file_name(url, "text/html").lower()) for url in urls}
    assert len(names) == len(urls)
    assert not names & {directory for name in names for directory in name.parents}
    for part in {part for name in names for part in name.parts}:
        assert not (part.endswith(".") or PureWindowsPath(part).stem == "nul")


URL = "http://a.test/page"
URL_SEGMENTS = st.text(max_size=8) | st.sampled_from(["%00", "%ff", "a.html", "长" * 99, "?a=/"])
CONTENT_TYPES = st.text(max_size=9) | st.sampled_from(["text/html", "a/" + "b" * 300, "a/+", ""])


@given(st.lists(st.tuples(st.lists(URL_SEGMENTS, max_size=12), CONTENT_TYPES), max_size=4))
def test_mirror_saves_any_response(tmp_path_factory, responses):
    directory = tmp_path_factory.mktemp("mirror")
    mirror = Mirror(str(directory))
    for segments, content_type in responses:
        url = BaseUrl(URL).resolve_href("http://a.test/" + "/".join(segments))
        assume(url)
        name = mirror.save_file(url, media.get_media_type(content_type, url, b"x"), url.encode())
        assert (directory / name).read_text() == url


def test_mirror_falls_back_if_the_path_is_rejected(tmp_path):
    (tmp_path / "http/a.test/page.html").mkdir(parents=True)
    name = Mirror(str(tmp_path)).save_file(f"{URL}.html", "text/html", b"body")
    assert (tmp_path / name).read_bytes() == b"body"
