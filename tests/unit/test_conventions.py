"""Properties of the package's source that a linter does not check."""

import ast
import inspect
from collections import Counter

import weightcrawl
from tests.support.project import ROOT


def test_no_class_name_is_defined_twice():
    names = Counter(
        node.name.lstrip("_")
        for path in ROOT.glob("weightcrawl/**/*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef)
    )
    # Scrapy requires this name in each module of commands.
    assert {name for name, count in names.items() if count > 1} == {"Command"}


def test_public_methods_have_signatures():
    classes = [weightcrawl.Crawl, weightcrawl.Page, weightcrawl.Parser, weightcrawl.Searcher]
    for public_class in classes:
        for name, method in inspect.getmembers(public_class, inspect.isfunction):
            assert "self" in inspect.signature(method).parameters or name.startswith("_")
