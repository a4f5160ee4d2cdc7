"""The values that a page's `<head>` declares."""

from dataclasses import dataclass

from weightcrawl.extract.text_spans import collapse_whitespace


@dataclass(slots=True)
class Head:
    """A page's title, base and canonical hrefs, and meta tags."""

    title: str | None
    base_href: str | None
    canonical_href: str | None
    meta_by_name: dict[str, list[str]]  # meta tags by lower-case name
    pragmas: dict[str, str]  # meta tags by http-equiv
    meta_values: list[str]  # the values of all meta tags without http-equiv

    def get_meta_value(self, name: str) -> str:
        """Return the first non-blank value of the meta tag `name`, or an empty string."""
        return next(
            (
                collapse_whitespace(value)
                for value in self.meta_by_name.get(name, ())
                if value.strip()
            ),
            "",
        )
