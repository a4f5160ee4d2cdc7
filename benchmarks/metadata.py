"""Measure how often the headline, author and date agree with a set of labelled pages.

FILE is xz-compressed JSON Lines, each with `url`, `html`, and any of `title`, `author` and `date`.
"""

import argparse
import json
import lzma
import re
from collections import Counter, defaultdict
from statistics import mean

from weightcrawl import read_page

WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
# Word F1 from which a value matches its label, to allow for a prefix or punctuation.
MIN_F1 = 0.8


def matches_label(value, label):
    """Return whether the words of `value` match those of `label` with at least `MIN_F1`."""
    actual, expected = (Counter(WORD.findall((text or "").lower())) for text in (value, label))
    return 2 * (actual & expected).total() >= MIN_F1 * (actual + expected).total()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    results = defaultdict(list)
    with lzma.open(parser.parse_args().file) as lines:
        for page in map(json.loads, lines):
            record = read_page(page["html"].encode(), page["url"], "text/html; charset=utf-8")
            for field, key in (("headline", "title"), ("author", "author")):
                if page.get(key) and isinstance(page[key], str):
                    results[field].append(matches_label(record[field], page[key]))
            if day := re.match(r"\d{4}-\d\d-\d\d", page.get("date") or ""):
                days = [(record[field] or "")[:10] for field in ("published", "modified")]
                results["published"].append(day[0] == days[0])
                results["published or modified"].append(day[0] in days)
    for name, matches in results.items():
        print(f"{name:24}{mean(matches):6.3f} of {len(matches)}")
