"""Measure the word F1 of the Markdown against each page's labelled main content, and its CPU time.

DIRECTORY has .jsonl.xz files with one page per line, with the keys url, kind, html and content.
"""

import argparse
import json
import lzma
import re
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import turbohtml
from markdown_it import MarkdownIt

from weightcrawl import read_page

CJK_RANGES = "\u3040-\u30ff\u3400-\u9fff"  # in Chinese and Japanese, each character is a word
WORD = re.compile(rf"[{CJK_RANGES}]|[^\W{CJK_RANGES}]+")
RENDERER = MarkdownIt().enable(["table", "strikethrough"])


def load_pages(directory):
    """Yield the labelled pages in `directory`, each with its file's name as "set"."""
    for path in sorted(directory.glob("*.jsonl.xz")):
        with lzma.open(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                yield json.loads(line) | {"set": path.name.partition(".")[0]}


def split_words(text):
    """Return the lower-case words of `text`."""
    return WORD.findall(text.lower())


def compute_f1(text, expected_text):
    """Return the F1 of the bag of words of `text` against that of `expected_text`."""
    actual, expected = Counter(split_words(text)), Counter(split_words(expected_text))
    if not actual and not expected:
        return 1.0
    return 2 * (actual & expected).total() / (actual.total() + expected.total())


def extract_with_weightcrawl(page):
    """Return the main text of `page`, and the CPU seconds of its extraction."""
    start = time.process_time()
    record = read_page(page["html"].encode(), page["url"], "text/html;charset=utf-8", markdown=True)
    seconds = time.process_time() - start
    rendered = RENDERER.render(record["markdown"]).replace("<br", " <br")
    return turbohtml.parse(rendered).text, seconds


def extract_with_trafilatura(page):
    """Return trafilatura's main text of `page`, and the CPU seconds of its extraction."""
    import trafilatura

    start = time.process_time()
    document = trafilatura.bare_extraction(page["html"], url=page["url"], with_metadata=True)
    seconds = time.process_time() - start
    if document is None:
        return "", seconds
    posts = document.comments if page["kind"].startswith("forum") else None
    return f"{document.text or ''}\n{posts or ''}", seconds


class F1Scores:
    """The F1 values of one extractor by set and page kind, and its CPU times."""

    def __init__(self):
        self.values = defaultdict(list)
        self.seconds = []

    def add_page(self, page, extract):
        """Run the function `extract` on `page`, and record its F1 and time."""
        text, seconds = extract(page)
        self.seconds.append(seconds)
        value = compute_f1(text, page["content"])
        for kind in ("", page["kind"]):
            self.values[page["set"], kind].append(value)

    def print_summary(self, title):
        """Print the mean time and the mean F1 values under `title`."""
        print(f"{title}: {1000 * mean(self.seconds):.1f} ms of CPU a page")
        for (name, kind), values in sorted(self.values.items()):
            print(f"  {name:14}{kind:15}{len(values):6} pages  F1 {mean(values):.3f}")


def main():
    """Parse the command line, and print the scores of each extractor."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--trafilatura", action="store_true", help="score it too, side by side")
    options = parser.parse_args()
    extractors = {"weightcrawl": extract_with_weightcrawl}
    if options.trafilatura:
        extractors["trafilatura"] = extract_with_trafilatura
    scores = {name: F1Scores() for name in extractors}
    for page in load_pages(options.directory):
        for name, extract in extractors.items():
            scores[name].add_page(page, extract)
    for name in extractors:
        scores[name].print_summary(name)


if __name__ == "__main__":
    main()
