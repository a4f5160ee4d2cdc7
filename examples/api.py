"""Read a paginated JSON API, and make its products searchable."""

from weightcrawl import Parsed, Parser, after


def drop_sold_out(parsed):
    parsed.data = [product for product in parsed.data if product["stock"]]


class Products(Parser):
    urls = r"/api/teas"

    @after(drop_sold_out)
    def parse(self, page):
        payload = page.json()
        return Parsed(
            data=payload["teas"],
            text="\n".join(tea["name"] for tea in payload["teas"]),
            follow=[payload["next"]],
        )
