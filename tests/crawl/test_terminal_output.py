"""Commands print no control character that a page or a server supplied."""

import json

from tests.support.site import MockResponse, make_links


def test_search_and_report_escape_control_characters(site, project):
    title = "tea \x9b2J \u202e \x7f"
    site["/"] = f"<meta charset=utf-8><title>{title}</title><p>{title}{make_links('/other')}"
    site["/other"] = MockResponse(status=404)
    project.crawl(site)

    commands = [("search", "tea", "--json"), ("search", "tea"), ("report", "--json"), ("report",)]
    outputs = [project.run(*command) for command in commands]
    assert not set("\x9b\u202e\x7f") & set("".join(outputs))
    assert json.loads(outputs[0])["results"][0]["title"] == title
