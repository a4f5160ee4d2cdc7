"""Links in scripts are followed in a crawl."""

from tests.support.site import make_links

ARTICLE = "<p>" + "An ordinary page with plenty of its own text. " * 6


def test_scripted_links_are_followed_without_rendering(site, project):
    site["/old/"] = """<script>location.href="/cn/index.asp"</script>"""
    site["/cn/index.asp"] = (
        ARTICLE + """<b onclick="window.open('a.asp')">A</b>""" + make_links("b.asp")
    )
    site.pages |= {"/cn/a.asp": "Green tea", "/cn/b.asp": "Black tea"}
    records = project.crawl(f"{site.url}old/")
    assert set(records) >= {"/cn/index.asp", "/cn/a.asp", "/cn/b.asp"}
    assert "JavaScript shell" not in project.log
