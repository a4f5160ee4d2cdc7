"""Selection of each metadata field from the most reliable source that has it."""

import re
from collections.abc import Iterable

from weightcrawl.extract.head import Head
from weightcrawl.extract.metadata.byline import (
    Byline,
    extract_byline,
    find_labelled_date,
    find_line_above_byline,
    parse_author_name,
)
from weightcrawl.extract.metadata.dates import parse_date
from weightcrawl.extract.metadata.headline import SiteNames, extract_headline
from weightcrawl.extract.metadata.language import detect_language
from weightcrawl.extract.metadata.markup import MarkupMetadata
from weightcrawl.extract.metadata.structured_data import JsonLd, MetaField, MetaTags
from weightcrawl.extract.metadata.values import Metadata
from weightcrawl.extract.page_kind import PageKind
from weightcrawl.urls.canonical import get_hostname, get_path

_DATE_IN_PATH = re.compile(r"/((?:19|20)\d\d[/-]\d\d[/-]\d\d)[/-][^/]*[^\d/]")
# Characters at the start of the main content in which a genuine headline is expected.
_HEADLINE_SEARCH_LENGTH = 300
_ISO_DAY_LENGTH = len("2019-03-05")


def extract_metadata(
    markup: MarkupMetadata,
    head: Head,
    url: str,
    text: str,
    main_text: str,
    language: str | None,
    kind: PageKind = "page",
) -> Metadata:
    """Return the metadata of the page at `url`, from its `markup`, `head` and visible `text`.

    `language` is the declared language; if there is none, it is detected from `main_text`, the
    main content. If `kind` is "listing", visible names and dates are ignored, since they belong
    to the listed pages.
    """
    tags = MetaTags(head)
    json_ld = JsonLd(markup.json_ld)
    titles = [*tags.get_values("title"), *json_ld.get_values("headline")]
    site_names = SiteNames(
        [*tags.get_values("site"), *json_ld.get_site_names(), *markup.logos], get_hostname(url)
    )
    headline = extract_headline(markup.headings, [*titles, head.title or ""], site_names, text)
    detected_language = None if language else detect_language(main_text)
    language = language or detected_language or ""
    if kind == "listing":
        markup = MarkupMetadata()
        byline = Byline()
    else:
        is_shown = headline and headline in main_text[:_HEADLINE_SEARCH_LENGTH]
        if not markup.headings and not is_shown:
            headline = find_line_above_byline(text, headline or "") or headline
        byline = extract_byline(text, headline, main_text, language)
    published, modified = _extract_dates(tags, json_ld, markup, byline, url, language)
    if published is None and kind == "page":
        published = find_labelled_date(text, language)
    if _get_day(modified) < _get_day(published):
        modified = None
    has_date = bool(published or modified)
    descriptions = [*tags.get_values("description"), *json_ld.get_values("description")]
    return Metadata(
        title=head.title or _get_first([*titles, *json_ld.get_values("name")]) or "",
        description=_get_first(descriptions) or "",
        keywords=_extract_keywords(head, tags, json_ld),
        headline=headline,
        author=_extract_author(tags, json_ld, markup, byline, site_names, has_date=has_date),
        published=published,
        modified=modified,
        detected_language=detected_language,
    )


def _extract_keywords(head: Head, tags: MetaTags, json_ld: JsonLd) -> str:
    return (
        head.get_meta_value("keywords")
        or ", ".join(tags.get_values("keywords"))
        or _get_first(json_ld.get_values("keywords"))
        or ""
    )


def _extract_author(
    tags: MetaTags,
    json_ld: JsonLd,
    markup: MarkupMetadata,
    byline: Byline,
    site_names: SiteNames,
    *,
    has_date: bool,
) -> str | None:
    """Return the author, preferring a name that is in `byline` and not in `site_names`.

    Sites often declare their own name, or an editor's account, as the author.
    """
    declared_names = [
        _join_names(map(parse_author_name, json_ld.get_authors())),
        _join_names(map(parse_author_name, tags.get_values("authors"))),
        _get_first(map(parse_author_name, tags.get_values("author"))),
    ]
    shown_names = [name for name in markup.authors if name in byline.text]
    # On a page without a date, a name far from the headline is a customer's or a reviewer's.
    distant_names = markup.authors[:1] if has_date else []
    candidates = (*declared_names, *shown_names[:1], byline.author, *distant_names)
    names = [name for name in candidates if name]
    if len(names) < 2:
        return _get_first(names)
    return min(names, key=lambda name: (name.split(",")[0] not in byline.text, name in site_names))


def _extract_dates(
    tags: MetaTags, json_ld: JsonLd, markup: MarkupMetadata, byline: Byline, url: str, language: str
) -> tuple[str | None, str | None]:
    """Return the dates of publication and of modification, in ISO 8601."""

    def parse_first_date(*values: str) -> str | None:
        if not values:
            return None
        return _get_first(parse_date(value, language) for value in values if value)

    def get_declared_date(field: MetaField, *properties: str) -> str | None:
        values = list(tags.get_values(field))
        if json_ld or markup.microdata:
            values += (value for name in properties for value in json_ld.get_values(name))
            values += (markup.microdata.get(name, "") for name in properties)
        return parse_first_date(*values)

    modified = max(get_declared_date("modified", "dateModified"), byline.modified, key=_get_day)
    published = get_declared_date("published", "datePublished", "dateCreated")
    modified_days = {_get_day(modified), _get_day(byline.modified)}
    times = [
        (date, time_text in byline.text)
        for value, time_text in markup.times
        if (date := parse_first_date(value))
        and (_get_day(date) not in modified_days or not byline.modified)
    ]
    byline_dates = [date for date, is_in_byline in times if is_in_byline]
    shown_date = _get_first([*byline_dates, byline.published])
    # A rebuilt or migrated site declares the date of the rebuild, but still shows the original.
    is_earlier = byline.published and _get_day(shown_date) < _get_day(published)
    if shown_date and (is_earlier or published in (None, _get_day(shown_date))):
        published = shown_date
    if published is None:
        published = parse_first_date(*_DATE_IN_PATH.findall(get_path(url)))
    if published is None and times and markup.authors:
        published = times[0][0]
    return published, modified


def _join_names(names: Iterable[str | None]) -> str | None:
    return ", ".join(dict.fromkeys(filter(None, names))) or None


def _get_day(date: str | None) -> str:
    return (date or "")[:_ISO_DAY_LENGTH]


def _get_first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)
