"""Crawler trap and soft 404 detection: every rule and threshold, with no I/O.

A crawler trap is an unbounded set of URLs that adds no content, such as a calendar, faceted
navigation or session tokens. `docs/endless-sites.md` describes the behaviour for users.

Each URL passes through these steps. The caller that does the I/O is in parentheses.

1. Queueing (`frontier/discovery.py`). `rules.get_queue_rank` puts facet URLs last.
2. Leasing (`frontier/traps/url_filter.py`). `url_patterns` maps the URL to its URL patterns. Given
   their statistics, `rules.TrapRules` may block the URL, `file_extensions` may skip it as binary,
   and `parameter_rules` may replace it with a URL that lacks an ignored parameter.
3. Evaluation of the response (`worker/trap_probe.py`). `novelty` measures what the page adds to its
   site, and `parameters` compares it with pages whose URLs differ in one parameter. `rechecks`
   says when one more request must verify the novelty. The outcome is a `results.NoveltyResult`.
4. Soft 404 detection (`worker/soft_404_detector.py`). `soft_404` selects candidates by their text,
   and `soft_404_experiment` confirms them with the URLs of `probe_urls`.
5. Commit (`frontier/traps/pattern_stats.py`, `ignored_parameters.py`). `pattern_counter` turns the
   results into increments of `rules.UrlPatternStats`, which step 2 reads. The links of a page
   record in their `Provenance` how many consecutive low-novelty pages led to them.

No block is final: when the queue is empty, the frontier repeats step 2 for every blocked URL.
"""
