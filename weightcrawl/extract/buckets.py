"""Bucket tables, which assign a page's text to named buckets with search weights."""

import math
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from weightcrawl.exceptions import UserError

TITLE = "title"
META = "meta"
CONTENT = "content"
SELECTOR_LABEL_PREFIX = (
    ">"  # prefix of a bucket name in the label of a span that its CSS selectors match
)


@dataclass(frozen=True)
class Bucket:
    """A named category of text, with its search `weight` and its tags or selectors (`select`)."""

    name: str
    weight: float
    select: tuple[str, ...] = ()
    claims: bool = False  # takes all descendant text, even that of tags with a higher weight
    boilerplate: bool = False  # takes all text outside the main content


@dataclass(frozen=True, eq=False)
class BucketTable:
    """A set of `buckets`, and the `rule` that assigns text to them."""

    buckets: tuple[Bucket, ...]
    # Text is assigned to the highest-weight bucket among its ancestors, to its parent's bucket, or
    # to a bucket named after its parent's tag.
    rule: Literal["ancestors", "parent", "tag"] = "ancestors"

    @cached_property
    def _by_name(self) -> dict[str, Bucket]:
        return {bucket.name: bucket for bucket in self.buckets}

    @cached_property
    def buckets_by_tag(self) -> dict[str, str]:
        """The bucket name for each tag name. A claiming bucket wins, then the highest weight."""
        by_priority = sorted(self.buckets, key=lambda bucket: (bucket.claims, bucket.weight))
        return {
            tag.lower(): bucket.name
            for bucket in by_priority
            for tag in bucket.select
            if tag.isalnum()
        }

    @cached_property
    def selectors_by_bucket(self) -> dict[str, str]:
        """The comma-joined CSS selectors of each bucket, excluding plain tag names."""
        joined = {
            bucket.name: ",".join(css for css in bucket.select if not css.isalnum())
            for bucket in self.buckets
        }
        return {name: css for name, css in joined.items() if css}

    @cached_property
    def boilerplate_name(self) -> str | None:
        """The name of the boilerplate bucket, or None if the table has none."""
        return next((bucket.name for bucket in self.buckets if bucket.boilerplate), None)

    def get_nested_bucket(self, outer: str, label: str) -> str:
        """Return the bucket for a span labelled `label` that is nested in the bucket `outer`.

        `label` is a tag name, or `SELECTOR_LABEL_PREFIX` followed by a bucket name.
        """
        if self.rule == "tag":
            return label
        inner = (
            label.removeprefix(SELECTOR_LABEL_PREFIX)
            if label.startswith(SELECTOR_LABEL_PREFIX)
            else self.buckets_by_tag.get(label, CONTENT)
        )
        if self.rule == "parent" or outer == CONTENT:
            return inner
        candidates = [self._by_name[name] for name in (outer, inner) if name != CONTENT]
        return max(candidates, key=lambda bucket: (bucket.claims, bucket.weight)).name

    def get_weight(self, name: str) -> float:
        """Return the weight of the bucket `name`. An unknown bucket counts as content."""
        if self.rule == "tag":
            return DEFAULT_TABLE.get_weight(DEFAULT_TABLE.buckets_by_tag.get(name, CONTENT))
        return self._by_name.get(name, self._by_name[CONTENT]).weight

    def get_weights(self) -> dict[str, float]:
        """Return the weight of each bucket. A bucket that is absent counts as content."""
        names = DEFAULT_TABLE.buckets_by_tag if self.rule == "tag" else self._by_name
        return {name: self.get_weight(name) for name in (*names, CONTENT)}


HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TITLE_BUCKET = Bucket(TITLE, 8, ("title",))
_META_BUCKET = Bucket(META, 3, ("meta",))
_CONTENT_BUCKET = Bucket(CONTENT, 1)

DEFAULT_TABLE = BucketTable(
    (
        _TITLE_BUCKET,
        _META_BUCKET,
        Bucket("heading", 5, HEADINGS),
        Bucket(
            "emphasis", 2, ("b", "strong", "i", "em", "u", "big", "mark", "dt", "th", "caption")
        ),
        Bucket("anchor", 0.5, ("a",)),
        Bucket("boilerplate", 0.1, claims=True, boilerplate=True),
        _CONTENT_BUCKET,
    )
)
_BIG_BUCKET = Bucket("big", 2, ("big", *HEADINGS, "b", "i", "u", "strong", "font", "li", "a"))
TABLES = {
    "default": DEFAULT_TABLE,
    "classic": BucketTable((_TITLE_BUCKET, _META_BUCKET, _BIG_BUCKET, _CONTENT_BUCKET), "parent"),
    "tags": BucketTable((_TITLE_BUCKET, _META_BUCKET), "tag"),
}

_SYNTAX_HINT = 'Write each bucket as [name] with weight = 5 and select = ["h1", ".lead"].'


def load_table(name: str) -> BucketTable:
    """Return the built-in table `name`, or the table in the TOML file at that path.

    Raises UserError if the file is unreadable or invalid.
    """
    if name.lower() in TABLES:
        return TABLES[name.lower()]
    try:
        sections = tomllib.loads(Path(name).expanduser().read_text("utf-8-sig"))
    except OSError:
        raise UserError(
            f"Cannot read buckets={name}. Use default, classic, tags or the path of a TOML file."
        ) from None
    except ValueError as error:
        raise UserError(f"{name} is not UTF-8 TOML: {error}. {_SYNTAX_HINT}") from None
    if not sections:
        raise UserError(f"{name} has no buckets. {_SYNTAX_HINT}")
    try:
        buckets = {key: _parse_bucket(key, section) for key, section in sections.items()}
    except ValueError as error:
        raise UserError(f"{name}: {error}. {_SYNTAX_HINT}") from None
    selected = {css for bucket in buckets.values() for css in bucket.select}
    for required in (_TITLE_BUCKET, _META_BUCKET, _CONTENT_BUCKET):
        if required.name not in selected:
            buckets.setdefault(required.name, required)
    return BucketTable(tuple(buckets.values()))


def is_selector(css: Any) -> bool:
    """Return whether `css` is a valid CSS selector."""
    import turbohtml  # slow to import, and the defaults need no check

    try:
        turbohtml.parse("").select(css)
    except ValueError, TypeError:
        return False
    return True


def _parse_bucket(name: str, section: Any) -> Bucket:
    """Return the bucket for the TOML `section` called `name`, or raise ValueError."""
    if not isinstance(section, dict):
        raise ValueError(f"{name} is not a section")
    options = {key.lower(): value for key, value in section.items()}
    weight, claims = options.pop("weight", None), options.pop("claims", False)
    boilerplate = options.pop("boilerplate", False)
    select = options.pop("select", options.pop("tags", []))
    select = [select] if isinstance(select, str) else select
    if options:
        raise ValueError(f"[{name}] has the unknown key {next(iter(options))!r}")
    if type(weight) not in (int, float) or not 0 <= weight < math.inf:
        raise ValueError(f"[{name}] needs a weight of 0 or more")
    for key, value in (("claims", claims), ("boilerplate", boilerplate)):
        if not isinstance(value, bool):
            raise ValueError(f"{key} in [{name}] must be true or false")
    if not isinstance(select, list) or not (
        select or boilerplate or name in (TITLE, META, CONTENT)
    ):
        raise ValueError(f"[{name}] selects nothing")
    for css in select:
        if not is_selector(css):
            raise ValueError(f"{css!r} in [{name}] is not a CSS selector")
    implied_tags = [name] if name in (TITLE, META) else []
    selectors = tuple(css.strip() for css in [*implied_tags, *select])
    return Bucket(name, weight, selectors, claims or boilerplate, boilerplate)
