"""Make an item of each review in a paginated list, and follow its next link alone."""

from weightcrawl import Parsed, Parser


class Reviews(Parser):
    urls = r"/reviews/"

    def parse(self, page):
        return Parsed(
            items=[{"review": text} for text in page.css(".review span::text").getall()],
            follow=page.css("a[rel=next]::attr(href)").getall(),
        )
