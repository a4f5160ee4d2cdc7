"""A job is everything that the user chose. Only the same job may resume or join a run.

The job ID is stored, and must be equal in every release: it is computed from plain values, never
from weightcrawl's version, its defaults, or the names of its classes and modules.
"""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from weightcrawl.core import defaults
from weightcrawl.core.arguments import Arguments
from weightcrawl.core.auth import AuthConfig
from weightcrawl.core.components import INSTALLED_COMPONENTS
from weightcrawl.exceptions import UserError
from weightcrawl.extract.buckets import TABLES
from weightcrawl.extract.documents import get_readable_types
from weightcrawl.extract.options import ExtractOptions
from weightcrawl.store.serialization import compute_digest
from weightcrawl.urls.canonical import parse_seed
from weightcrawl.urls.policy import LinkPolicy
from weightcrawl.utils.redact import redact_credentials
from weightcrawl.version import __version__

# These settings and request headers can change a record.
RECORD_SETTINGS = ("ROBOTSTXT_OBEY", "USER_AGENT", "HTTPERROR_ALLOWED_CODES")
RECORD_HEADERS = ("accept", "accept-language", "user-agent")


@dataclass(frozen=True)
class SpiderTraits:
    """The parts of a job that a spider's class and instance add to its arguments."""

    name: str
    auth: AuthConfig
    classes: tuple[type, ...] = ()
    own_arguments: Mapping[str, Any] = field(default_factory=dict)
    allowed_domains: tuple[str, ...] = ()
    has_own_scope: bool = False  # `allowed_domains` stands in for a `scope` that was not given
    is_on_scrapyd: bool = False  # jobs that differ then get different databases, even on one host

    @property
    def own_arguments_text(self) -> str:
        """`own_arguments` as text, without the memory addresses of objects."""
        return re.sub(r" at 0x\w+", "", repr(sorted(self.own_arguments.items())))


@dataclass(frozen=True)
class Job:
    """The user's arguments, settings and code, from which the stored hashes are computed."""

    arguments: Arguments
    settings: BaseSettings
    spider: SpiderTraits
    policy: LinkPolicy
    options: ExtractOptions
    parser_classes: tuple[type, ...]

    @property
    def sources(self) -> list[str]:
        """The seed URLs, or else the list, the archive or the spider's name, without secrets."""
        arguments = self.arguments
        if arguments.seed:
            return [seed[0] for seed in map(parse_seed, arguments.seed) if seed]
        return [redact_credentials(arguments.seeds or arguments.replay or self.spider.name)]

    @property
    def source_id(self) -> str:
        """The hash that `listings.source` holds for this job's seeds."""
        return hash_values(self.sources, self.arguments.query, self.arguments.column)

    @property
    def url_patterns(self) -> list[str | None]:
        """The text of `allow`, `deny` and `keep`."""
        arguments = self.arguments
        return [p and p.pattern for p in (arguments.allow, arguments.deny, arguments.keep)]

    @property
    def user_code(self) -> list[tuple[str, bytes | str]]:
        """The name and source of each spider subclass, site parser and link filter."""
        parts = (*self.spider.classes, *self.parser_classes, *self.policy.filters)
        return [get_source(part) for part in parts]

    @property
    def selection_text(self) -> str:
        """The options that select URLs. The names of scrapyd's databases depend on this text."""
        arguments, policy = self.arguments, self.policy
        scope = f"<Scope.{policy.scope.name}: {policy.scope.value!r}>"
        limits = f"({policy.depth}, {arguments.max_pages}, {scope}, {policy.allowed_domains})"
        ignored = sorted(arguments.ignore_params)
        return (
            f"({self.source_id!r}, {limits}, {self.url_patterns}, {ignored}, {arguments.sitemap})"
        )

    def compute_id(self) -> str:
        """Return the job ID, which an upgrade does not change."""
        outputs = self.arguments.mirror, self.arguments.warc, self.arguments.replay
        return hash_values(self.selection_text, self._get_record_options(), outputs)

    def compute_extraction_hash(self) -> str:
        """Return the hash of how records are made. A page with another one is parsed again."""
        release = __version__, sorted(get_readable_types())
        # A 304 response can only repeat links that were stored.
        return hash_values(release, self._get_record_options(), self.arguments.reports_links)

    def get_user_components(self, setting: str) -> dict[Any, int | None]:
        """Return the entries of the component `setting` that differ from what we install."""
        installed = INSTALLED_COMPONENTS[setting]
        return {
            name: priority
            for name, priority in self.settings.getdict(setting).items()
            if name not in installed or installed[name] != priority
        }

    def _get_record_options(self) -> list[tuple[str, object]]:
        """Return the options that the user set. One that is added later must be empty if unset."""
        options, settings, auth = self.options, self.settings, self.spider.auth
        table = next((name for name, table in TABLES.items() if table is options.table), None)
        headers = settings.getdict("DEFAULT_REQUEST_HEADERS").items()
        values = {
            "buckets": table
            or [
                (b.name, b.weight, b.select, b.claims, b.boilerplate) for b in options.table.buckets
            ],
            "markdown": options.markdown,
            "selectors": (options.content, options.exclude),
            "patterns": self.url_patterns,
            "render": self.arguments.render.value,
            "own_arguments": self.spider.own_arguments_text,
            "privacy": (auth.has_login, auth.is_private),
            "safe_links": auth.safe_links and auth.safe_links.pattern,
            "settings": [
                (name, settings[name])
                for name in RECORD_SETTINGS
                if settings[name] != getattr(defaults, name, [])
            ],
            "headers": sorted(
                pair
                for pair in headers
                if pair[0].lower() in RECORD_HEADERS
                and pair not in defaults.DEFAULT_REQUEST_HEADERS.items()
            ),
            "code": self.user_code,
        }
        for setting, installed in INSTALLED_COMPONENTS.items():
            values[setting] = [
                (name.rpartition(".")[2], priority)
                if name in installed
                else (priority is not None and describe_component(setting, name), priority)
                for name, priority in self.get_user_components(setting).items()
            ]
        return sorted((name, value) for name, value in values.items() if value)


def describe_component(setting: str, name: Any) -> object:
    """Return the path of a Scrapy or weightcrawl component `name`, and the source of any other.

    Raises UserError, which names `setting`, if the component cannot be imported.
    """
    if str(name).startswith(("weightcrawl.", "scrapy.")):
        return name
    try:
        return get_source(load_object(name))
    except (ImportError, NameError, ValueError) as error:
        raise UserError(f"{setting}: cannot load {name}: {error}.") from None


def get_source(code: Any) -> tuple[str, bytes | str]:
    """Return the name of the class or function `code`, and its whole module, which it may call."""
    name = getattr(code, "__qualname__", type(code).__qualname__)
    module: Any = inspect.getmodule(code)
    path = getattr(module, "__file__", None) or ""
    with suppress(OSError, AttributeError):
        return name, module.__loader__.get_data(path)  # the loader also reads a scrapyd egg
    return name, path


def hash_values(*values: object) -> str:
    """Return 16 hexadecimal digits for `values`, which must be of built-in types."""
    return hash_text(repr(values))


def hash_text(text: str) -> str:
    """Return 16 hexadecimal digits for `text`."""
    return compute_digest(text.encode(errors="replace")).hex()[:16]
