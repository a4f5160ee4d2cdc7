"""Build the soft 404 probes of a URL: URLs like it at which there can be no page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from weightcrawl.traps.url_patterns import ParsedUrl

_UNKNOWN_WORD = "no-such-page-weightcrawl"
_UNKNOWN_NUMBER = "987654321"
# Parameters of one URL that are probed, to bound the requests for one page.
_MAX_PROBED_PARAMETERS = 3
_NUMBER = re.compile(r"\d+")
_NUMERIC_ID = re.compile(r"[a-z]{0,12}[-_]?\d[-_\d]*", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-z]\w{0,7}$", re.IGNORECASE)
# These select a rendition of a page. For an unknown value a site returns the default rendition,
# which is a real page.
_RENDITION_PARAMETER = re.compile(
    r"\w*(?:lang|language|locale)|hl|lng|format|theme|skin|sort|order|currency|ver|version",
    re.IGNORECASE,
)


class Probe(NamedTuple):
    """A `url` that replaces one part of `original` with a value that cannot exist.

    The part is the value of `parameter` or, if that is None, all that follows `base_url`.
    `base_url` is the original without the part.
    """

    url: str
    original: ParsedUrl
    base_url: str
    parameter: str | None = None

    @property
    def is_site_wide(self) -> bool:
        """Whether the entire path is replaced."""
        return self.parameter is None and self.base_url == f"{self.original.origin}/"

    def is_sibling(self, url: str) -> bool:
        """Return True if `url` has another value in the replaced part, and shares the rest."""
        if self.parameter is None:
            own_segment = self._get_segment(self.original.url)
            return url.startswith(self.base_url) and self._get_segment(url) not in ("", own_segment)
        other = ParsedUrl(url)
        return (
            url != self.original.url
            and self.parameter in other.parameter_names
            and other.remove_parameter(self.parameter) == self.base_url
        )

    def _get_segment(self, url: str) -> str:
        return url.removeprefix(self.base_url).partition("?")[0].partition("/")[0]


def build_site_probe(url: ParsedUrl) -> Probe:
    """Return the probe that replaces the entire path of `url`."""
    return Probe(f"{url.origin}/{_UNKNOWN_WORD}", url, f"{url.origin}/")


def build_probes(url: ParsedUrl) -> list[Probe]:
    """Return a probe for each part of `url` that may identify its page.

    The order is the entire site, the parameters, then the directories from the top.
    """
    probes = [build_site_probe(url), *_probe_parameters(url), *_probe_path(url)]
    return [probe for probe in probes if url.url not in (probe.url, probe.base_url)]


def _probe_parameters(url: ParsedUrl) -> Iterator[Probe]:
    names = [
        name
        for name in url.parameter_names
        if url.parameter_names.count(name) == 1 and not _RENDITION_PARAMETER.fullmatch(name)
    ]
    names.sort(key=lambda name: not url.get_parameter(name).isdigit())
    for name in names[:_MAX_PROBED_PARAMETERS]:
        pairs = list(url.pairs)
        index = url.parameter_names.index(name)
        prefix, separator, value = pairs[index].partition("=")
        pairs[index] = f"{prefix}={_replace_id(value)}" if separator else _replace_id(prefix)
        probe_url = f"{url.origin}{url.path}?{'&'.join(pairs)}"
        yield Probe(probe_url, url, url.remove_parameter(name), name)


def _probe_path(url: ParsedUrl) -> Iterator[Probe]:
    """Replace all below the top directory, then the last two segments, then the last one."""
    segments = url.path.removesuffix("/").split("/")[1:]
    trailing_slash = "/" if url.path.endswith("/") else ""
    for index in sorted({1, len(segments) - 2, len(segments) - 1}):
        if 0 < index < len(segments):
            base_url = f"{url.origin}/{'/'.join(segments[:index])}/"
            replaced = "/".join(map(_replace_id, segments[index:]))
            yield Probe(base_url + replaced + trailing_slash, url, base_url)


def _replace_id(value: str) -> str:
    """Return an unknown id in the format of `value`, so that it matches the same route."""
    extension = match[0] if (match := _EXTENSION.search(value)) else ""
    stem = value.removesuffix(extension)
    if _NUMERIC_ID.fullmatch(stem):
        return _NUMBER.sub(_UNKNOWN_NUMBER, stem) + extension
    if stem[:1].isdigit():
        return f"{_UNKNOWN_NUMBER}-{_UNKNOWN_WORD}{extension}"
    if "%" not in stem and stem[-1:].isdigit():
        return f"{_UNKNOWN_WORD}-{_UNKNOWN_NUMBER}{extension}"
    return _UNKNOWN_WORD + extension
