"""Links that appear as string literals in scripts, event handlers and form controls.

A string counts only if the page evidently navigates to it. No script is executed, and no URL is
guessed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urlencode

import turbohtml
from turbohtml import Element

from weightcrawl.extract import javascript
from weightcrawl.extract.directives import get_refresh_target
from weightcrawl.extract.parsed_html import LinkRecord
from weightcrawl.extract.text_spans import collapse_whitespace
from weightcrawl.urls.canonical import BaseUrl

# Characters of a stub such as "Redirecting. If nothing happens, click here.".
_MAX_STUB_LENGTH = 200
_MAX_CODE_LENGTH = 20_000  # characters; a longer script is a library or an application bundle
_MAX_LABEL_LENGTH = 200  # characters of a control's text that become anchor text
_MAX_RAW_LABEL_LENGTH = 2000  # characters before whitespace is collapsed; bounds that work
_CLICKABLE_CONTROLS = "[onclick],[data-href],[href^='javascript:' i]"
_OTHER_USE_OF_DATA_HREF = "link,style,script,img,use,form,a[href],[data-method],[data-confirm]"
_USER_INPUTS = "select,textarea,input:not([type=hidden i],[type=submit i],[type=image i])"


@dataclass(slots=True)
class ScriptedLinks:
    """The unresolved URLs that a page's scripts and controls navigate to."""

    hrefs: dict[str, str] = field(default_factory=dict)  # anchor text by href
    redirect_href: str | None = None

    def add_link(self, href: str, text: str = "") -> None:
        """Record `href` with its anchor `text`. The first non-empty text is kept."""
        if href.strip("# ") and not self.hrefs.get(href):
            self.hrefs[href] = text

    def get_redirect_target(self, base: BaseUrl, refresh: str, text: str) -> str | None:
        """Return the client-side redirect target of a page whose `text` is a stub, or None.

        The Refresh value `refresh` takes precedence over a script. Both resolve against `base`.
        """
        if len(text) > _MAX_STUB_LENGTH:
            return None
        script_target = base.resolve_href(self.redirect_href) if self.redirect_href else None
        target = get_refresh_target(refresh, base) or script_target
        is_other_page = target and target.partition("#")[0] != base.resolve_href("")
        return target if is_other_page else None

    def merge_with_links(self, links: list[LinkRecord], base: BaseUrl) -> list[LinkRecord]:
        """Return `links` followed by the new scripted links, resolved against `base`."""
        if not self.hrefs:
            return links
        texts = {link["url"]: link["text"] for link in links}
        for href, text in self.hrefs.items():
            if (url := base.resolve_href(href)) and not texts.get(url):
                texts[url] = text
        return [{"url": url, "text": text} for url, text in texts.items()]


def read_scripted_links(root: Element) -> ScriptedLinks:
    """Return the links in the scripts, event handlers, jump menus and forms of `root`."""
    scripted_links = ScriptedLinks()
    sources = []
    on_load = ""
    for element in root.iter_elements(("script", "body", "select", "form")):
        tag = element.tag
        if tag == "script":
            if _is_javascript(element) and len(source := element.text) <= _MAX_CODE_LENGTH:
                sources.append(source)
        elif tag == "body":
            on_load = (element.attr("onload") or "")[:_MAX_CODE_LENGTH]
        else:
            for href, text in (
                _iter_jump_menu_links(element)
                if tag == "select"
                else _iter_button_form_links(element)
            ):
                scripted_links.add_link(href, text)
    navigating_names = _read_scripts(scripted_links, sources, on_load)
    for control in root.select(_CLICKABLE_CONTROLS):
        for href in _iter_control_hrefs(control, navigating_names):
            scripted_links.add_link(href, _get_label(control))
    return scripted_links


def _is_javascript(script: Element) -> bool:
    script_type = (script.attr("type") or "").lower()
    return not script_type or script_type == "module" or script_type.endswith("script")


def _read_scripts(scripted_links: ScriptedLinks, sources: list[str], on_load: str) -> set[str]:
    """Add the links in `sources` and `on_load` to `scripted_links`.

    Return the names of the functions that navigate to their first argument.
    """
    navigating_names: set[str] = set()
    for source in (*sources, on_load):
        if javascript.may_navigate(source):
            code = javascript.normalize_code(source)
            navigating_names.update(javascript.find_navigating_functions(code))
            for href, is_unconditional in javascript.find_navigation_targets(code, on_load):
                scripted_links.add_link(href)
                if is_unconditional and not scripted_links.redirect_href:
                    scripted_links.redirect_href = href
        if "document.write" in source:
            for href, text in _iter_written_links(javascript.normalize_code(source)):
                scripted_links.add_link(href, text)
    return navigating_names


def _iter_written_links(code: str) -> Iterator[tuple[str, str]]:
    written = turbohtml.parse(javascript.extract_written_markup(code), positions=False)
    for link in written.iter_elements(("a", "area", "frame", "iframe")):
        href = link.attr("href") or link.attr("src") or ""
        if javascript.UNKNOWN not in href:
            yield href, _get_label(link).replace(javascript.UNKNOWN, "")


def _iter_control_hrefs(control: Element, navigating_names: set[str]) -> Iterator[str]:
    scheme, _, code = (control.attr("href") or "").partition(":")
    for source in (control.attr("onclick"), code if scheme.lower() == "javascript" else ""):
        if source and len(source) <= _MAX_CODE_LENGTH and ("'" in source or '"' in source):
            yield from javascript.find_handler_hrefs(
                javascript.normalize_code(source), navigating_names
            )
    href = control.attr("data-href") or ""
    if javascript.looks_like_url(href) and not control.matches(_OTHER_USE_OF_DATA_HREF):
        yield href


def _iter_jump_menu_links(menu: Element) -> Iterator[tuple[str, str]]:
    """Yield the href and text of each option of `menu` that navigates to a page."""
    handler = (menu.attr("onchange") or "")[:_MAX_CODE_LENGTH]
    form = menu.closest("form")
    if not handler and form is not None and (form.attr("method") or "").lower() == "post":
        return  # the option values are form data, and not URLs
    pattern = javascript.parse_jump_menu_handler(handler)
    prefix, suffix = pattern or ("", "")
    for option in menu.iter_elements("option"):
        value = (option.attr("value") or "").strip()
        is_path = pattern and ("/" in value or "." in value)
        if value and (prefix or suffix or is_path or javascript.looks_like_url(value)):
            yield prefix + value + suffix, _get_label(option)


def _iter_button_form_links(form: Element) -> Iterator[tuple[str, str]]:
    """Yield the href and text of `form` if it is a GET form with only a submit button."""
    action = form.attr("action")
    if (
        not action
        or (form.attr("method") or "get").lower() != "get"
        or form.select_one(_USER_INPUTS)
    ):
        return
    button = form.select_one("button,input[type=submit i],input[type=image i]")
    if button is not None and "confirm(" not in form.html:
        query = urlencode(form.form_data())
        yield action.partition("?")[0] + f"?{query}" if query else action, _get_label(button)


def _get_label(control: Element) -> str:
    text = collapse_whitespace(control.text[:_MAX_RAW_LABEL_LENGTH])[:_MAX_LABEL_LENGTH]
    return text or collapse_whitespace(
        control.attr("value") or control.attr("alt") or control.attr("title") or ""
    )
