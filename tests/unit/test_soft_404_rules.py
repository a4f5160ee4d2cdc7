"""Which pages are soft 404 candidates, and which responses confirm one."""

import asyncio

import pytest

from weightcrawl.traps.soft_404 import Soft404Candidate
from weightcrawl.traps.soft_404_experiment import ProbeResult, Soft404Experiment
from weightcrawl.traps.url_patterns import ParsedUrl

ORIGIN = "http://site.test"
NOTICE = 200, "Shop", "Sorry, this product is no longer available."
ARTICLE = 200, "Oolong", "A partly oxidized tea."
ERROR_PAGE = 404, "Not Found", "The requested URL was not found."
PROBE_PATH = "/show?id=987654321"


def make_candidate(path, title, text):
    return Soft404Candidate(ParsedUrl(ORIGIN + path), title, text)


@pytest.mark.parametrize(
    ("path", "title", "text", "expected"),
    [
        ("/a", "Page not found | Shop", "Try the search.", True),
        ("/a", "Shop", "The article does not exist.", True),
        ("/a", "提示", "您访问的文章不存在！", True),
        ("/a", "Fehler", "Seite nicht gefunden", True),
        ("/a", "404", "", True),
        ("/bolt/404", "Bolt 404", "Steel.", False),
        ("/a", "remove", "Returns false if the key does not exist.", False),
        ("/a", "Help", "Can't find your order?", False),
        ("/a", "History", "The mill no longer runs. " + "It ground corn. " * 30, False),
        ("/a", "Oolong", "A partly oxidized tea.", False),
    ],
)
def test_notice_is_recognized_by_its_wording(path, title, text, expected):
    candidate = make_candidate(path, title, text)
    assert (candidate.has_hint and candidate.is_notice) == expected


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"title": "Oolong", "text": "A tea."}, True),
        ({"title": "Page not found", "text": "A tea."}, False),
        ({"title": "Untitled", "text": "A novel by Ada."}, False),
    ],
)
def test_notice_replaces_only_a_record_with_other_content(record, expected):
    candidate = make_candidate("/a", "Page not found", "Page not found\nA novel by Ada.")
    assert candidate.has_replaced_record(record) == expected


# name: (the response of each path that does not give `NOTICE`, whether `/show?id=9` is confirmed)
EXPERIMENTS = {
    "sibling differs": ({"/show?id=1": ARTICLE}, True),
    "URL without the parameter differs": ({"/show": ARTICLE}, True),
    "probe gives the notice with status 404": ({PROBE_PATH: (404, *NOTICE[1:])}, True),
    "parameter is ignored": ({}, False),
    "probe differs": ({PROBE_PATH: ERROR_PAGE, "/show?id=1": ARTICLE}, False),
    "probe fails": ({PROBE_PATH: None, "/show?id=1": ARTICLE}, False),
    "control is an error": ({"/show?id=1": ERROR_PAGE}, False),
}


@pytest.mark.parametrize(("responses", "expected"), EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_notice_is_confirmed_by_a_probe_and_a_control(responses, expected):
    async def fetch_url(url):
        path = url.removeprefix(ORIGIN)
        response = responses.get(path, NOTICE if path.startswith("/show") else ERROR_PAGE)
        return response and ProbeResult(response[0], make_candidate(path, *response[1:]))

    experiment = Soft404Experiment(
        make_candidate("/show?id=9", *NOTICE[1:]),
        f"{ORIGIN}/show?id=9",
        fetch_cached=fetch_url,
        fetch_uncached=fetch_url,
        find_known_urls=lambda: [f"{ORIGIN}/show?id=1"],
    )
    assert asyncio.run(experiment.is_confirmed()) == expected
