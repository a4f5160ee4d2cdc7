"""Request handlers for crawler traps, and for large finite sites that resemble them."""

import calendar
import random
from datetime import date, timedelta
from itertools import count
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from tests.support.articles import generate_prose
from tests.support.site import MockResponse

NOT_FOUND = MockResponse(status=404)
FILTERS = "colour size brand cloth fit cut sleeve collar season age origin care".split()
VALUES = "alpha beta gamma delta".split()


def render_html(title, body, head=""):
    return f"<title>{title}</title>{head}<main><h1>{title}</h1>{body}</main>"


def render_links(pairs):
    return "<ul>" + "".join(f'<li><a href="{href}">{text}</a>' for href, text in pairs) + "</ul>"


def parse_query(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def build_month_grid(events):
    """Return a calendar whose months link to their days. Only a day's page shows its event."""

    def handle_request(request):
        kind, *numbers = (request.path if request.path != "/" else "/month/2027/1").split("/")[1:]
        year, month, day = [*map(int, numbers), 1][:3]
        page_date = date(year, month, day)
        if kind == "day":
            text = generate_prose(str(page_date)) if page_date in events else "No events."
            return render_html(f"{page_date:%A, %B %d, %Y}", f"<p>{text}</p>")
        last = calendar.monthrange(year, month)[1]
        adjacent = page_date - timedelta(1), page_date + timedelta(last)
        days = [(f"/day/{year}/{month}/{n}", n) for n in range(1, last + 1)]
        months = [(f"/month/{m.year}/{m.month}", f"{m:%B %Y}") for m in adjacent]
        return render_html(f"{page_date:%B %Y}", render_links(days + months))

    return handle_request


def build_calendar_with_quote():
    quotes = count()

    def handle_request(request):
        year, month = (
            int(parse_query(request).get(name, default))
            for name, default in (("y", 2027), ("m", 1))
        )
        adjacent = [divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1)]
        links = render_links((f"/cal?y={y}&m={m + 1}", "go") for y, m in adjacent)
        return render_html(
            f"{calendar.month_name[month]} {year}", f"<p>{generate_prose(next(quotes))}</p>{links}"
        )

    return handle_request


def build_faceted_shop(product_count, *, has_pagination=True, page_size=10):
    """Return a shop with 12 filters of 4 values. Links keep the order of the selected filters."""
    rng = random.Random(1)
    stock = [{name: rng.choice(VALUES) for name in FILTERS} for _ in range(product_count)]

    def handle_request(request):
        if request.path.startswith("/product/"):
            number = int(request.path.rpartition("/")[2])
            return render_html(f"Shirt {number}", f"<p>{generate_prose(number)}</p>")
        selected = parse_query(request)
        page = int(selected.pop("page", 1))
        matches = [
            n for n, attributes in enumerate(stock) if selected.items() <= attributes.items()
        ]
        listed = matches[(page - 1) * page_size :][:page_size]
        body = f"<p>{len(matches)} shirts: {' '.join(selected.values())}</p>"
        body += render_links((f"/product/{n}", f"Shirt {n}") for n in listed)
        if has_pagination and len(matches) > page * page_size:
            body += render_links([("/shop?" + urlencode(selected | {"page": page + 1}), "Next")])
        filters = [
            ("/shop?" + urlencode(selected | {name: value}), f"{name}: {value}")
            for name in FILTERS
            for value in VALUES
        ]
        return render_html("Shirts", body + render_links(filters))

    return handle_request


def build_token_site():
    rng = random.Random(2)

    def handle_request(request):
        path = urlsplit(request.path).path
        pages = ["/", *(f"/{name}" for name in FILTERS[:9])]
        links = render_links((f"{page}?s={rng.getrandbits(48):012x}", page) for page in pages)
        return (
            render_html(path, f"<p>{generate_prose(path)}</p>{links}")
            if path in pages
            else NOT_FOUND
        )

    return handle_request


def serve_nested_logins(request):
    return_path = quote(request.path, safe="")
    links = render_links((f"/{form}?next={return_path}", form) for form in ("login", "register"))
    return render_html(
        urlsplit(request.path).path, f"<p>Come return_path to {request.path} afterwards.</p>{links}"
    )


def build_catch_all_site(notice):
    """Return a site that serves `notice` and eight relative links for every unknown path."""

    def handle_request(request):
        links = render_links((f"{name}/", name) for name in FILTERS[:8])
        if request.path in ("/", "/colour/"):
            return render_html(
                f"Home {request.path}", f"<p>{generate_prose(request.path)}</p>{links}"
            )
        return render_html("Tea shop", f"<p>{notice.format(request.path)}</p>{links}")

    return handle_request


def build_catalogue(product_count, page_size=50):
    """Return a paginated catalogue whose products differ only in their ids."""

    def handle_request(request):
        if request.path.startswith("/item/"):
            number = int(request.path.rpartition("/")[2])
            links = render_links([(f"/item/{(number + 1) % product_count}", "Next")])
            return render_html(f"Bolt {number}", f"<p>{generate_prose('bolt')}</p>{links}")
        page = int(parse_query(request).get("page", 0))
        items = [
            (f"/item/{n}", "Details") for n in range(product_count)[page * page_size :][:page_size]
        ]
        next_links = (
            [(f"/list?page={page + 1}", "Next")] if (page + 1) * page_size < product_count else []
        )
        return render_html("Bolts", render_links(items + next_links))

    return handle_request


def build_data_chain(page_count, path_format="/readings?station=4&page={}"):
    """Return a chain of pages that differ only in their numeric data."""
    numbers = {path_format.format(n): n for n in range(1, page_count)} | {"/": 0}

    def handle_request(request):
        number = numbers[request.path]
        rng = random.Random(number)
        rows = "".join(f"<tr><td>Level<td>{rng.uniform(0, 99):.3f}" for _ in range(3))
        next_links = [(path_format.format(number + 1), "Next")] if number + 1 < page_count else []
        return render_html("Readings", f"<table>{rows}</table>{render_links(next_links)}")

    return handle_request


def build_numbered_chain(page_count):
    """Return a chain of pages that show only their page numbers."""

    def handle_request(request):
        number = int(request.path.rpartition("/")[2] or 0)
        next_links = [(f"/leaf/{number + 1}", "Next")] if number + 1 < page_count else []
        return render_html(f"Leaf {number}", render_links(next_links))

    return handle_request


def serve_wildcard_hosts(request):
    """Serve every subdomain, with links to three further ones."""
    name, _, domain = request.headers["Host"].partition(".")
    rng = random.Random(name)
    names = ["".join(rng.choices("abcdefghij", k=8)) for _ in range(3)]
    links = render_links((f"http://{other}.{domain}/", other) for other in names)
    return render_html(f"Welcome to {name}", f"<p>{generate_prose('welcome')}</p>{links}")
