"""Training examples for the content model: each block's features, and its labelled word counts."""

import random
from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlsplit

import turbohtml
from content import split_words

from weightcrawl.extract.charset import choose_charset
from weightcrawl.extract.content.classifier import is_divisible
from weightcrawl.extract.content.features import CORE_POSITION, FeatureExtractor
from weightcrawl.extract.content.landmarks import PageLandmarks
from weightcrawl.extract.content.linear_model import NAME_FEATURE
from weightcrawl.extract.content.page_type import detect_genre
from weightcrawl.extract.content.selector_overrides import mark_controls
from weightcrawl.extract.html import NON_TEXT_SELECTOR, parse_tree, prepare_visible_body, read_head
from weightcrawl.extract.marks import EXCLUDED
from weightcrawl.extract.metadata.markup import extract_markup_metadata

# By Debian package, the selectors of a page's main content and of the boilerplate within it.
MANUAL_SELECTORS = {
    "postgresql-doc-15": ("body", ".navheader,.navfooter"),
    "python3.11-doc": ("div.body", ".headerlink"),
    "openjdk-17-doc": ("main", "nav"),
    "apache2-doc": ("#page-content", "#quickview,.toplang,.top,.bottomlang"),
    "libreoffice-help-zh-cn": ("#DisplayArea", "#DEBUG"),
}
# Pages that are sampled from each manual.
PAGES_PER_MANUAL = 40
# Consecutive words that must match to align the page with its labelled content.
NGRAM_LENGTH = 4
# The weight of a match that is shorter than an n-gram, and so may be accidental.
WEAK_MATCH_WEIGHT = 0.7


@dataclass
class TrainingExample:
    """One block. A word counts only for the innermost example that contains it."""

    parent_index: int | None
    zone: str
    features: list[tuple[str, int | str]]
    word_count: float = 0
    content_count: float = 0  # the words that are labelled as main content


def load_manual_pages(directory):
    """Yield labelled pages, sampled from the extracted Debian packages in `directory`."""
    for package, (content, boilerplate) in MANUAL_SELECTORS.items():
        paths = sorted(path for path in (directory / package).rglob("*.html") if path.is_file())
        for path in random.Random(0).sample(paths, PAGES_PER_MANUAL):
            url = f"http://{package.replace('.', '')}.test/{path.name}"
            body = path.read_bytes()
            html = choose_charset(body, "text/html", url).decode(body)
            tree = turbohtml.parse(html).remove(f"{NON_TEXT_SELECTOR},[hidden],{boilerplate}")
            if element := tree.select_one(content):
                labelled = {"html": html, "content": element.to_text()}
                yield {"url": url, "set": "manuals", "kind": package, **labelled}


def get_page_domain(page):
    """Return the approximate registrable domain of `page`."""
    labels = urlsplit(page["url"]).hostname.split(".")
    is_second_level = labels[-2] in ("com", "co", "org", "gov", "ac", "net", "edu")
    return ".".join(labels[-3 if is_second_level else -2 :])


def build_examples(page):
    """Return the genre of `page` and its examples. The first has the words outside all blocks."""
    root = parse_tree(page["html"])
    json_ld = extract_markup_metadata(root).json_ld
    head = read_head(root.remove(NON_TEXT_SELECTOR))
    body = prepare_visible_body(root)
    mark_controls(body)
    counts = count_content_words(body, page["content"])
    landmarks = PageLandmarks(body, head, detect_genre(head, json_ld, page["url"]))
    extractor = FeatureExtractor(landmarks)
    examples = [TrainingExample(None, "", [])]
    indexes = {}

    def add_samples(samples, parent_index):
        for block, position, features, name_words in samples:
            index = indexes[block.element] = len(examples)
            pairs = [*features.items(), *((NAME_FEATURE, word) for word in sorted(name_words))]
            examples.append(TrainingExample(parent_index, position.zone, pairs))
            if is_divisible(block):
                add_children(block, position, block.split_children(), index)

    def add_children(block, position, children, index):
        samples = extractor.iter_child_samples(block, position, children, range(len(children)))
        add_samples(samples, index)

    add_samples(extractor.iter_outer_samples(lambda block: False), None)
    add_children(landmarks.core, CORE_POSITION, landmarks.core_path_children[-1], None)
    for node, (word_count, content_count) in counts.items():
        index = next((indexes[element] for element in node.ancestors if element in indexes), 0)
        examples[index].word_count += word_count
        examples[index].content_count += content_count
    return landmarks.genre, examples


def count_content_words(body, content):
    """Return, for each text node of `body`, its word count and how many are in `content`."""
    nodes = [
        node
        for node in body.descendants
        if type(node) is turbohtml.Text and not node.parent.closest(EXCLUDED)
    ]
    words_by_node = [split_words(node.data) for node in nodes]
    page_words = [word for words in words_by_node for word in words]
    content_words = split_words(content)
    content_ngrams = set(iter_ngrams(content_words))
    content_lines = {tuple(split_words(line)) for line in content.split("\n")}
    matches = [0.0] * len(page_words)
    for start, ngram in enumerate(iter_ngrams(page_words)):
        if ngram in content_ngrams:
            matches[start : start + NGRAM_LENGTH] = [1.0] * NGRAM_LENGTH
    start = 0
    for words in words_by_node:
        if 0 < len(words) < NGRAM_LENGTH and tuple(words) in content_lines and not matches[start]:
            matches[start : start + len(words)] = [WEAK_MATCH_WEIGHT] * len(words)
        start += len(words)
    # A word's count in `content` is divided among its matches, and the remainder among its other
    # occurrences.
    expected = Counter(content_words)
    matched, unmatched = Counter(), Counter()
    for word, match in zip(page_words, matches, strict=True):
        if match:
            matched[word] += match
        else:
            unmatched[word] += 1
    shares = (
        match * min(1, expected[word] / matched[word])
        if match
        else WEAK_MATCH_WEIGHT * min(1, max(0, expected[word] - matched[word]) / unmatched[word])
        for word, match in zip(page_words, matches, strict=True)
    )
    return {
        node: (len(words), sum(next(shares) for _ in words))
        for node, words in zip(nodes, words_by_node, strict=True)
        if words
    }


def iter_ngrams(words):
    """Return an iterator over each run of `NGRAM_LENGTH` consecutive `words`."""
    return zip(*(words[start:] for start in range(NGRAM_LENGTH)), strict=False)
