"""The lifecycle of a Visit, from its response to its single result."""

import pytest
from scrapy.exceptions import DropItem

from tests.support.leases import HOST, PAGE_URL, make_lease
from weightcrawl.extract.directives import Directives
from weightcrawl.frontier.results import Failed, Retry, Skipped, Stored, Unchanged, Validators
from weightcrawl.frontier.seen_links import SeenLinks
from weightcrawl.items import is_page_record
from weightcrawl.parsers.page import Page
from weightcrawl.parsers.record_builder import RecordBuilder
from weightcrawl.urls.policy import SkipReason
from weightcrawl.worker.page_result import ItemRole, PageResultBuilder
from weightcrawl.worker.visit import Visit

LINK_URL = f"{HOST}/next"
ETAG = '"v1"'


class MockVisitOwner:
    """Collects the results of finished visits."""

    def __init__(self):
        self.seen_links = SeenLinks()
        self.follows_links = True
        self.results = []

    def on_finished(self, visit, result):
        self.results.append(result)


@pytest.fixture
def visit_owner():
    return MockVisitOwner()


def begin_parsed_visit(visit_owner, **directives):
    """Return a visit whose page has been parsed, and the page's record."""
    page = Page(PAGE_URL, b"<title>Tea</title><p>Green tea</p>", "text/html")
    builder = PageResultBuilder(page, 200, Validators(ETAG), Directives(**directives), "")
    parse_result = RecordBuilder().build_record(page)
    builder.set_parse_result(parse_result)
    visit = Visit(make_lease(), visit_owner)
    visit.begin_page(builder)
    return visit, dict(parse_result.item)


def test_first_outcome_is_committed_once(visit_owner):
    visit = Visit(make_lease(), visit_owner)
    visit.set_outcome(Failed("first"))
    visit.finish(Failed("second"))
    visit.finish()
    assert [result.outcome for result in visit_owner.results] == [Failed("first")]


def test_retry_discards_outcome_and_links(visit_owner):
    visit, _ = begin_parsed_visit(visit_owner)
    visit.add_link(LINK_URL, b"", is_filtered=False)
    visit.set_outcome(Failed("parser_error"))
    visit.request_retry()
    visit.finish()
    [result] = visit_owner.results
    assert (result.outcome, result.links.followed_urls) == (Retry(uses_attempt=True), [])


def test_duplicate_link_is_rejected(visit_owner):
    visit, _ = begin_parsed_visit(visit_owner)
    assert [visit.add_link(LINK_URL, b"", is_filtered=False) for _ in range(2)] == [True, False]


def test_nofollow_refuses_links_and_discards_validators(visit_owner):
    visit, record = begin_parsed_visit(visit_owner, nofollow=True)
    assert visit.filter_new_links([LINK_URL]) == []
    visit.add_item(record, ItemRole.RECORD)
    visit.finish()
    [result] = visit_owner.results
    assert result.links.refused == {LINK_URL: SkipReason.NOFOLLOW}
    assert result.outcome.page.etag is None


@pytest.mark.parametrize(
    ("noindex", "expected"),
    [(False, Unchanged(ETAG)), (True, Skipped("noindex", removes_page=True))],
)
def test_304_applies_noindex_header(visit_owner, noindex, expected):
    visit = Visit(make_lease(), visit_owner)
    visit.confirm_unchanged(ETAG, Directives(noindex=noindex))
    visit.finish()
    assert visit_owner.results[0].outcome == expected


@pytest.mark.parametrize(
    ("error", "role", "expected"),
    [
        (DropItem("spam"), ItemRole.RECORD, Skipped("dropped", "spam", removes_page=True)),
        (ValueError("bug"), ItemRole.RECORD, Failed("pipeline_error", "ValueError: bug")),
        (ValueError("bug"), ItemRole.PARSER_ITEM, Failed("pipeline_error", "ValueError: bug")),
    ],
)
def test_rejected_item_determines_outcome(visit_owner, error, role, expected):
    visit, _ = begin_parsed_visit(visit_owner)
    visit.reject_item(error, role)
    visit.finish()
    assert visit_owner.results[0].outcome == expected


def test_pipeline_error_for_extra_item_keeps_page(visit_owner):
    visit, record = begin_parsed_visit(visit_owner)
    visit.add_item(record, ItemRole.RECORD)
    visit.reject_item(ValueError("bug"), ItemRole.OTHER)
    visit.finish()
    assert isinstance(visit_owner.results[0].outcome, Stored)


def test_only_first_copy_of_record_has_record_role(visit_owner):
    visit, record = begin_parsed_visit(visit_owner)
    assert is_page_record(record)
    assert not is_page_record({"url": PAGE_URL})
    assert visit.page_builder.classify_item(record) is ItemRole.RECORD
    visit.add_item(record, ItemRole.RECORD)
    assert visit.page_builder.classify_item(record) is ItemRole.OTHER
