"""The `before` and `after` decorators."""

from weightcrawl import Page, Parser, after, before, read_page


def uppercase_title(parsed):
    parsed.title = parsed.title.upper()


class ParserWithSteps(Parser):
    urls = "."

    @after(uppercase_title)
    @before(lambda text: text.replace("ADVERT", ""), str.strip)
    def parse(self, page):
        parsed = super().parse(page)
        parsed.data = page.xpath("count(//p)").get()
        return parsed


def test_before_and_after_steps_wrap_default_parser():
    body = b"<title>tea</title><p>ADVERT good"
    record = read_page(body, "http://a.test/", parsers=ParserWithSteps)
    assert (record["title"], record["text"], record["data"]) == ("TEA", "good", "1.0")
    parsed = ParserWithSteps().parse(Page("http://a.test/", body))
    assert (parsed.title, parsed.text, parsed.data, parsed.links) == ("TEA", "good", "1.0", [])
