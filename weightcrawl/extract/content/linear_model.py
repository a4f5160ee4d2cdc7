"""The logistic model that scores blocks. benchmarks/train_content.py writes its points.json."""

import json
import pkgutil
from functools import cache, lru_cache
from itertools import repeat

from weightcrawl.extract.content.features import BlockSample

PointsByValue = dict[int | str, int]
ModelSections = dict[str, dict[str, dict[str, int]]]  # points by section, feature and value

# Coefficients are stored as integer points, in hundredths of the log odds.
POINTS_PER_LOGIT = 100
# The section that applies in every zone and genre.
SHARED_SECTION = "shared"
# The multi-valued feature whose values are `BlockSample.name_words`.
NAME_FEATURE = "name"
# Cached sums for sets of name words, which the pages of a site repeat.
_NAME_CACHE_SIZE = 20_000


class LinearModel:
    """Sums the points of three of its `sections`: the shared one, a zone's and a genre's."""

    def __init__(self, sections: ModelSections) -> None:
        self._sections = sections
        # By zone and genre, one table for each feature, in the order of `BlockSample.features`.
        self._tables: dict[tuple[str, str], list[PointsByValue]] = {}
        self._get_table = cache(self._merge_sections)
        self._get_name_points = lru_cache(maxsize=_NAME_CACHE_SIZE)(self._sum_name_points)

    def score_block(self, sample: BlockSample, genre: str) -> int:
        """Return the points of `sample` on a page of `genre`; positive means main content."""
        _, position, features, name_words = sample
        zone = position.zone
        if (tables := self._tables.get((zone, genre))) is None:
            tables = [self._get_table(feature, zone, genre) for feature in features]
            self._tables[zone, genre] = tables
        points = sum(map(dict.get, tables, features.values(), repeat(0)))
        return points + self._get_name_points(name_words, zone, genre)

    def _sum_name_points(self, name_words: frozenset[str], zone: str, genre: str) -> int:
        return sum(map(self._get_table(NAME_FEATURE, zone, genre).get, name_words, repeat(0)))

    def _merge_sections(self, feature: str, zone: str, genre: str) -> PointsByValue:
        table: PointsByValue = {}
        for section in (SHARED_SECTION, zone, genre):
            for key, points in self._sections[section].get(feature, {}).items():
                value = int(key) if key.isdecimal() else key
                table[value] = table.get(value, 0) + points
        return table


@cache
def load_model() -> LinearModel:
    """Return the model in the package's points.json, which is read once."""
    return LinearModel(json.loads(pkgutil.get_data(__name__, "points.json") or b""))
