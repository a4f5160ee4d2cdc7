"""Store and load the evidence on query parameters, for the rules of traps/parameter_rules.py."""

from collections.abc import Collection

from weightcrawl.frontier.transaction import FrontierTransaction
from weightcrawl.store.database import to_storable_text
from weightcrawl.traps.parameter_rules import (
    MIN_HOST_AGREEMENTS,
    UrlNormalizer,
    get_agreement_weight,
)
from weightcrawl.traps.results import ParameterComparison
from weightcrawl.traps.url_patterns import ParsedUrl

# Characters of a parameter's name and of a pattern, so that both fit a PostgreSQL index.
_MAX_NAME_LENGTH = 200
_MAX_PATTERN_LENGTH = 2000
# The column `shortest` of a parameter that has no agreement yet: longer than any value.
_UNKNOWN_LENGTH = 1 << 30

_SELECT_HYPOTHESES = (
    "SELECT origin, name, shortest, matters FROM parameters"
    f" WHERE agreements >= {MIN_HOST_AGREEMENTS}"
)
_UPSERT_HOST_ROW = """INSERT INTO parameters (origin, name, agreements, matters, shortest)
    VALUES (?, ?, ?, ?, ?) ON CONFLICT (origin, name) DO UPDATE SET
    agreements = parameters.agreements + excluded.agreements,
    matters = parameters.matters | excluded.matters,
    shortest = CASE WHEN excluded.shortest < parameters.shortest
        THEN excluded.shortest ELSE parameters.shortest END"""
_UPSERT_PATTERN_ROW = """INSERT INTO parameter_patterns
    (origin, name, pattern, agreements, matters)
    VALUES (?, ?, ?, ?, ?) ON CONFLICT (pattern, origin, name) DO UPDATE SET
    agreements = parameter_patterns.agreements + excluded.agreements,
    matters = parameter_patterns.matters | excluded.matters"""


def record_comparisons(
    transaction: FrontierTransaction, comparisons: list[tuple[str, ParameterComparison]]
) -> None:
    """Add the (origin, comparison) pairs of `comparisons` to the evidence, in `transaction`."""
    host_rows = []
    pattern_rows = []
    for origin, (name, pattern, is_same, value_length) in comparisons:
        key = origin, to_storable_text(name, _MAX_NAME_LENGTH)
        if pattern is not None:
            pattern = to_storable_text(pattern, _MAX_PATTERN_LENGTH)
            pattern_rows.append((*key, pattern, int(is_same), int(not is_same)))
        elif is_same:
            host_rows.append((*key, get_agreement_weight(value_length), 0, value_length))
        else:
            host_rows.append((*key, 0, 1, _UNKNOWN_LENGTH))
    transaction.db.execute_many(_UPSERT_HOST_ROW, host_rows)
    transaction.db.execute_many(_UPSERT_PATTERN_ROW, pattern_rows)


class StoredUrlNormalizer(UrlNormalizer):
    """A normalizer with the stored evidence on `origins`, or on all hosts, in `transaction`."""

    def __init__(
        self, transaction: FrontierTransaction, origins: Collection[str] | None = None
    ) -> None:
        super().__init__()
        self._db = transaction.db
        self._agreement_counts: dict[tuple[str, str, str], int | None] = {}
        rules = transaction.config.traps
        rows = []
        if rules.page_threshold and origins is None:
            rows = self._db.query(_SELECT_HYPOTHESES)
        elif origins:
            rows = self._db.query(f"{_SELECT_HYPOTHESES} AND origin IN ?", list(origins))
        for origin, name, min_length, is_significant in rows:
            if ParsedUrl(origin).get_host_parameter_pattern(name) not in rules.exempt_patterns:
                self.add_hypothesis(origin, name, min_length, bool(is_significant))

    def count_agreements(self, url: ParsedUrl, name: str) -> int | None:
        """Return the stored agreements for the pattern of `url`, or None if `name` changes it."""
        key = url.origin, name, url.get_parameter_pattern(name)
        if key not in self._agreement_counts:
            rows = self._db.query(
                "SELECT agreements, matters FROM parameter_patterns"
                " WHERE origin = ? AND name = ? AND pattern = ?",
                *key,
            )
            agreement_count, is_significant = rows[0] if rows else (0, 0)
            self._agreement_counts[key] = None if is_significant else agreement_count
        return self._agreement_counts[key]
