"""Score the ranking of any crawl by MRR@10, and time its queries.

The queries are run unchanged, without bucket weights, misspelled, and rephrased as questions.
The query file has one JSON object a line: {"query": "…", "relevant": ["path/below/root.html"]}.
"""

import argparse
import json
import random
import re
import statistics
import string
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

from weightcrawl import Searcher

QUESTIONS = ("How do I use {}?", "what is {}", "Where can I find the {}?", "how does {} work?")
CHINESE_QUESTIONS = ("如何使用{}？", "{}是什么", "请问{}在哪里？", "我该怎么{}呢")


def add_typo(query, rng):
    """Drop, double, replace or swap an inner letter of the longest word, if it has 6 or more."""
    word = max(re.findall("[A-Za-z]+", query), key=len, default="")
    if len(word) < 6:
        return query
    index = rng.randrange(1, len(word) - 2)
    letter, following = word[index : index + 2]
    other = rng.choice(string.ascii_lowercase.replace(letter.lower(), ""))
    edit = rng.choice((following, 2 * letter + following, other + following, following + letter))
    return query.replace(word, word[:index] + edit + word[index + 2 :], 1)


def phrase_as_question(query, rng):
    """Return `query` inside a question template chosen by `rng`."""
    return rng.choice(QUESTIONS if query.isascii() else CHINESE_QUESTIONS).format(query)


def measure_ranking(searcher, judgments, weights=None, rewrite_query=lambda query, rng: query):
    """Return the MRR@10 of `searcher` on `judgments`, and the 20-quantiles of its latency."""
    ranks = []
    seconds = []
    rng = random.Random(0)
    for case in judgments:
        query = rewrite_query(case["query"], rng)
        start_time = time.perf_counter()
        hits = searcher.search(query, weights=weights)
        seconds.append(time.perf_counter() - start_time)
        paths = [unquote(urlsplit(hit.url).path[1:]) for hit in hits]
        ranks.append(
            next((1 / n for n, path in enumerate(paths, 1) if path in case["relevant"]), 0)
        )
    return statistics.mean(ranks), statistics.quantiles(seconds, n=20)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db")
    parser.add_argument("queries", type=Path)
    options = parser.parse_args()
    judgments = [json.loads(line) for line in options.queries.read_text("utf-8").splitlines()]
    with Searcher(options.db) as searcher:
        for name, variant in {
            "with weights": {},
            "without weights": {"weights": dict.fromkeys(searcher.weights, 1) | {"inbound": 0}},
            "mistyped": {"rewrite_query": add_typo},
            "as questions": {"rewrite_query": phrase_as_question},
        }.items():
            mrr, quantiles = measure_ranking(searcher, judgments, **variant)
            median = quantiles[9] * 1000
            p95 = quantiles[18] * 1000
            print(f"{name:16} MRR@10 {mrr:.3f}   median {median:.1f} ms   95th {p95:.1f} ms")
