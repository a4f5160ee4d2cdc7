"""Train the main content model and write its points.json, or cross-validate it by site.

DIRECTORY has labelled pages, as for content.py. MANUALS has the five Debian packages in
`content_examples.MANUAL_SELECTORS`, each extracted into a directory with the package's name.
"""

import argparse
import json
import zlib
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
from content import F1Scores, extract_with_weightcrawl, load_pages, split_words
from content_examples import build_examples, get_page_domain, load_manual_pages
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from weightcrawl.extract import content
from weightcrawl.extract.content.features import ZONES
from weightcrawl.extract.content.linear_model import (
    NAME_FEATURE,
    POINTS_PER_LOGIT,
    SHARED_SECTION,
    LinearModel,
)
from weightcrawl.extract.content.page_type import GENRES

SECTIONS = (SHARED_SECTION, *ZONES, *GENRES)
CONTEXTS = [(zone, genre) for zone in ZONES for genre in GENRES]
# One row for each context, with a 1 for each section that applies in it.
SECTION_MASK = np.array(
    [[section in (SHARED_SECTION, *context) for section in SECTIONS] for context in CONTEXTS], "f"
)
# Ordinal features, whose adjacent values should get similar coefficients.
ORDINAL_FEATURES = """size links prose line lines link_count link_spacing of_page of_core of_parent
    furniture gap far level depth core_size""".split()

# The hyperparameters were set empirically.
FOLD_COUNT = 4
MAX_ITERATIONS = 60
MIN_SITE_COUNT = 6  # sites that must have a feature value, so that no coefficient fits one site
MIN_POINTS = 3  # smaller coefficients are omitted from points.json
SET_WEIGHTS = {"multilingual": 3.0, "manuals": 0.5}  # of a page, by its set; the default is 1
PRIOR_LOGIT = 2.0  # the log odds of a block without known features
MAX_LOGIT = 25  # keeps the logarithm of a probability finite
LIKELIHOOD_WEIGHT = 0.3  # relative to the weight of F1
# A page's likelihood is divided by its content words, plus this share of all words, plus an offset.
PAGE_WORD_SHARE = 0.25
WORD_COUNT_OFFSET = 20
LABEL_NOISE = 0.02  # the probability that a word's label is wrong
SMOOTHING_WEIGHT = 2.0  # the penalty on differences between adjacent ordinal values
CURVATURE_FACTOR = 0.1  # estimates the loss's curvature from word counts, for preconditioning
# L2 penalties, each for the shared section and for the other sections.
KEYWORD_PENALTIES = (0.2, 0.6)
WORD_PENALTIES = (0.4, 1.6)
DEFAULT_PENALTIES = (1.0, 3.0)
# A block's descendants are pruned if its label is uniform and it is small.
UNIFORM_MARGIN = 0.4  # the distance of its share of content words from 0.5
MAX_UNIFORM_SIZE = 0.004  # its words, as a share of the page's content words
BOILERPLATE_SHARE = 0.05  # the share of content words below which it is boilerplate
MAX_BOILERPLATE_SIZE = 0.05  # replaces MAX_UNIFORM_SIZE for boilerplate inside boilerplate
EPSILON = 1e-6  # avoids a division by zero


class TrainingSet:
    """The examples of all `pages` as arrays, with one row for each block."""

    def __init__(self, pages):
        self.columns = {}  # by feature and value
        # For each page: its words outside all blocks, their content words, and all content words.
        self.page_totals = []
        rows = []
        for page_index, page in enumerate(pages):
            genre, examples = build_examples(page)
            size = len(split_words(page["content"]))
            self.page_totals.append((examples[0].word_count, examples[0].content_count, size))
            paths = {None: []}
            for index, example in prune_examples(examples, size):
                paths[index] = [*paths[example.parent_index], len(rows)]
                columns = [
                    self.columns.setdefault(key, len(self.columns)) for key in example.features
                ]
                context = CONTEXTS.index((example.zone, genre))
                counts = example.word_count, example.content_count
                rows.append((page_index, context, *counts, paths[index], columns))
        page_indexes, contexts, word_counts, content_counts, paths, columns = zip(
            *rows, strict=True
        )
        self.page_indexes = np.array(page_indexes)
        self.contexts = np.array(contexts)
        self.word_counts = np.array(word_counts, "f")
        self.content_counts = np.array(content_counts, "f")
        self.paths = build_indicator_matrix(paths, len(rows))  # each block and its ancestors
        self.features = build_indicator_matrix(columns, len(self.columns))
        self.sites = np.unique([get_page_domain(page) for page in pages], return_inverse=True)[1]
        self.page_weights = np.array([SET_WEIGHTS.get(page["set"], 1.0) for page in pages])


def prune_examples(examples, content_size):
    """Yield `examples` with their indexes, merging a small, uniform block with its descendants.

    `content_size` is the page's count of content words.
    """
    totals = np.array([(example.word_count, example.content_count) for example in examples], "f")
    for index, example in reversed(list(enumerate(examples))):
        if example.parent_index is not None:
            totals[example.parent_index] += totals[index]
    content_shares = totals[:, 1] / (totals[:, 0] + EPSILON)
    merged = set()
    for index, example in enumerate(examples[1:], 1):
        if example.parent_index in merged:
            merged.add(index)
            continue
        if example.parent_index is not None:
            if max(content_shares[index], content_shares[example.parent_index]) < BOILERPLATE_SHARE:
                max_size = MAX_BOILERPLATE_SIZE
            elif abs(content_shares[index] - 0.5) > UNIFORM_MARGIN:
                max_size = MAX_UNIFORM_SIZE
            else:
                max_size = 0
            if totals[index, 0] < content_size * max_size:
                merged.add(index)
                example.word_count, example.content_count = totals[index]
        yield index, example


def build_indicator_matrix(rows, width):
    """Return a sparse matrix of `width` columns, with a 1 at each index in each of `rows`."""
    columns = np.concatenate(rows)
    row_offsets = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns), "f"), columns, row_offsets), (len(rows), width))


def get_l2_penalties(feature, value):
    """Return the penalties for `value` of `feature`: in the shared section, and in the others."""
    if str(value).startswith("@") or feature in ("cue", "previous"):
        return KEYWORD_PENALTIES
    return WORD_PENALTIES if feature in (NAME_FEATURE, "word") else DEFAULT_PENALTIES


def build_design_matrix(data, rows):
    """Return the features of the `rows` of `data`, and the column index of each feature value.

    Values on fewer than `MIN_SITE_COUNT` sites are dropped. Each context has its own columns.
    """
    features = data.features[rows]
    sites = build_indicator_matrix(data.sites[data.page_indexes[rows], None], data.sites.max() + 1)
    common = np.flatnonzero((sites.T @ features > 0).sum(axis=0) >= MIN_SITE_COUNT)
    features = features[:, common]
    keys = list(data.columns)
    columns = {keys[column]: index for index, column in enumerate(common)}
    offsets = len(common) * np.repeat(data.contexts[rows], np.diff(features.indptr))
    shape = len(rows), len(CONTEXTS) * len(common)
    matrix = sparse.csr_array((features.data, features.indices + offsets, features.indptr), shape)
    return matrix, columns


def fit_model(data, page_mask):
    """Return the model's sections, fitted to the pages of `data` that `page_mask` selects.

    A word is kept with the product of the probabilities of the blocks that contain it. The
    objective is the pages' expected F1 plus the words' log likelihood, minus the penalties.
    """
    rows = np.flatnonzero(page_mask[data.page_indexes])
    page_indexes = data.page_indexes[rows]
    word_counts, content_counts = data.word_counts[rows], data.content_counts[rows]
    boilerplate_counts = word_counts - content_counts
    paths = data.paths[rows][:, rows]
    features, columns = build_design_matrix(data, rows)
    lower, upper = np.array(
        [
            (column, columns[feature, value + 1])
            for (feature, value), column in columns.items()
            if feature in ORDINAL_FEATURES and (feature, value + 1) in columns
        ]
    ).T
    shared_l2, other_l2 = np.array([get_l2_penalties(*key) for key in columns], "f").T
    l2 = np.array([shared_l2 if name == SHARED_SECTION else other_l2 for name in SECTIONS])
    unclassified_words, unclassified_content, content_sizes = np.array(data.page_totals).T

    def sum_by_page(values):
        return np.bincount(page_indexes, values, len(content_sizes))

    def sum_by_coefficient(values):
        return SECTION_MASK.T @ (features.T @ values.astype("f")).reshape(len(CONTEXTS), -1)

    page_weights = data.page_weights * page_mask
    page_sizes = sum_by_page(word_counts) + unclassified_words
    normalizers = content_sizes + page_sizes * PAGE_WORD_SHARE + WORD_COUNT_OFFSET
    word_weights = LIKELIHOOD_WEIGHT * (page_weights / normalizers)[page_indexes]
    curvature = CURVATURE_FACTOR * sum_by_coefficient(paths.T @ (word_weights * word_counts))
    scale = (l2 + curvature) ** -0.5  # a diagonal preconditioner
    label_signal = 1 - 2 * LABEL_NOISE

    def compute_loss_and_gradient(scaled):
        coefficients = (scaled.reshape(scale.shape) * scale).astype("f")
        logits = features @ (SECTION_MASK @ coefficients).ravel() + PRIOR_LOGIT
        block_probabilities = expit(np.clip(logits, -MAX_LOGIT, MAX_LOGIT))
        kept = np.exp(paths @ np.log(block_probabilities))
        denominators = sum_by_page(kept * word_counts) + unclassified_words + content_sizes + 1
        f1 = 2 * (sum_by_page(kept * content_counts) + unclassified_content) / denominators
        smoothed = LABEL_NOISE + label_signal * kept
        likelihood = word_weights @ (
            content_counts * np.log(smoothed) + boilerplate_counts * np.log(1 - smoothed)
        )
        # The derivative of the loss with respect to `kept`.
        slope = (page_weights / denominators)[page_indexes] * (
            f1[page_indexes] * word_counts - 2 * content_counts
        )
        likelihood_slope = boilerplate_counts / (1 - smoothed) - content_counts / smoothed
        slope += label_signal * word_weights * likelihood_slope
        gradient = sum_by_coefficient((paths.T @ (slope * kept)) * (1 - block_probabilities))
        gradient = gradient + l2 * coefficients
        differences = coefficients[:, lower] - coefficients[:, upper]
        gradient[:, lower] += SMOOTHING_WEIGHT * differences
        gradient[:, upper] -= SMOOTHING_WEIGHT * differences
        penalty = ((l2 * coefficients**2).sum() + SMOOTHING_WEIGHT * (differences**2).sum()) / 2
        return penalty - page_weights @ f1 - likelihood, (gradient * scale).ravel().astype(float)

    result = minimize(
        compute_loss_and_gradient,
        np.zeros(scale.size),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": MAX_ITERATIONS},
    )
    coefficients = result.x.reshape(scale.shape) * scale
    # Every block has exactly one "order" value, so that feature stores the intercept.
    order_columns = [column for (feature, _), column in columns.items() if feature == "order"]
    coefficients[SECTIONS.index(SHARED_SECTION), order_columns] += PRIOR_LOGIT
    return build_sections(coefficients, columns)


def build_sections(coefficients, columns):
    """Return `coefficients` as integer points by section, and by the keys of `columns`."""
    sections = {name: defaultdict(dict) for name in SECTIONS}
    for name, row in zip(SECTIONS, np.rint(POINTS_PER_LOGIT * coefficients), strict=True):
        for (feature, value), column in columns.items():
            if abs(row[column]) >= MIN_POINTS:
                sections[name][feature][str(value)] = int(row[column])
    return sections


def write_model(sections):
    """Overwrite points.json in the imported weightcrawl package with `sections`."""
    text = json.dumps(sections, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    path = Path(content.__file__).with_name("points.json")
    path.write_text(text.replace("},", "},\n") + "\n", "utf-8")


def cross_validate(data, pages):
    """Print the F1 of `pages`, each scored by a model fitted to `data` without its site."""
    scores = F1Scores()
    folds = np.array([zlib.crc32(get_page_domain(page).encode()) % FOLD_COUNT for page in pages])
    for fold in range(FOLD_COUNT):
        model = LinearModel(fit_model(data, folds != fold))
        with patch.object(content, "load_model", return_value=model):
            for index in np.flatnonzero(folds == fold):
                scores.add_page(pages[index], extract_with_weightcrawl)
    scores.print_summary("On held-out sites")


def main():
    """Parse the command line, then train or cross-validate."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--held-out", action="store_true", help="cross-validate; write nothing")
    options = parser.parse_args()
    pages = [*load_pages(options.directory), *load_manual_pages(options.manuals)]
    data = TrainingSet(pages)
    if options.held_out:
        cross_validate(data, pages)
    else:
        write_model(fit_model(data, np.ones(len(pages), bool)))


if __name__ == "__main__":
    main()
