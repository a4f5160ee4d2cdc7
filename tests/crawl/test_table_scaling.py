"""The cost of a table's Markdown is linear in the size of its HTML."""

import time

import pytest

from weightcrawl import read_page

HEADER = "<table><tr><th>a<th>b"
TABLES = {
    "long rowspan": lambda n: f"{HEADER}<tr><td rowspan={n}>{'<i>ab</i> ' * n}{'<tr><td>c' * n}",
    "long URL": lambda n: f"{HEADER}<tr><td rowspan={n}><a href=#{'u' * n}>a</a>{'<tr><td>c' * n}",
    "empty elements": lambda n: f"{HEADER}<tr><td rowspan={n}>a{'<i></i>' * n}{'<tr><td>c' * n}",
    "colspan": lambda n: f"{HEADER}<tr><td colspan={n} rowspan={n}>{'ab ' * n}{'<tr><td>c' * n}",
    "nested": lambda n: f"{HEADER}<tr><td>c<tr><td rowspan=9>" * (n // 100) + "<tr><td>c" * n,
}


def measure_markdown(markup):
    """Return the least CPU seconds of two conversions, and the Markdown."""
    durations = []
    for _ in range(2):
        start = time.process_time()
        record = read_page(markup.encode(), "http://a.test/", "text/html", markdown=True)
        durations.append(time.process_time() - start)
    return min(durations), record["markdown"]


@pytest.mark.parametrize("name", TABLES)
def test_time_and_output_are_linear(name):
    small_seconds, _ = measure_markdown(TABLES[name](600))
    large_seconds, markdown = measure_markdown(markup := TABLES[name](6000))
    assert len(markdown) < 10 * len(markup)
    assert large_seconds < 30 * small_seconds + 0.05
