"""Find a page's login form, and fill it in as a person and their browser would."""

import re
from itertools import islice, takewhile
from typing import Any, NamedTuple
from urllib.parse import urlencode

from frostwork.encoding import codec_name, resolve_label

from weightcrawl.urls.canonical import BaseUrl

_USER_FIELD = re.compile(r"user|login|log$|name|mail|account|acct|uid|phone|mobile|^u$", re.I)
_CHALLENGE_FIELD = re.compile(r"captcha|(?:check|verify|valid\w*|sec|v|auth|rand)_?code|yzm", re.I)
_REGISTRATION = re.compile(r"regist|sign.?up|注册", re.IGNORECASE)
_NOT_SUBMITTING = re.compile(r"cancel|reset|forgot|regist|sign.?up|search|取消|重置|注册", re.I)
_REMEMBER = re.compile(r"remember|persist|keep|stay|autolog", re.IGNORECASE)
_TEXT_TYPES = ("text", "email", "tel", "number")
_MAX_PASSWORD_FIELDS = 10  # finding a form's controls takes a search of the page


class FormSubmission(NamedTuple):
    """The POST request that submits a login form."""

    url: str
    body: bytes
    has_captcha: bool  # the form has a CAPTCHA, which is the likely cause of a failure


def find_login_form(document: Any) -> Any | None:
    """Return the form in `document` with exactly one password field, or None.

    A form to register or to change a password has two, or says so in its attributes.
    """
    fields = (field for field in document.iter("input") if _get_control_type(field) == "password")
    owners = dict.fromkeys(
        form for field in islice(fields, _MAX_PASSWORD_FIELDS) for form in _find_owner_form(field)
    )
    forms = [form for form in owners if len(_get_password_fields(form)) == 1]
    return min(forms, key=lambda form: bool(_REGISTRATION.search(str(form.attrib))), default=None)


def fill_form(form: Any, url: str, charset: str, user: str, password: str) -> FormSubmission | None:
    """Fill `form`, from the page `url` in `charset`, with `user` and `password`.

    Returns None if only a script could submit the form.
    """
    controls = [c for c in _get_controls(form) if c.get("name") and c.get("disabled") is None]
    password_field = _get_password_fields(form)[0]
    if password_field not in controls:
        return None
    typed_values = {password_field: password, _find_user_field(controls, password_field): user}
    buttons = [c for c in _get_controls(form) if _get_control_type(c) in ("submit", "image")]
    button = min(buttons, key=_is_secondary_button, default=None)
    pairs = []
    for control in controls:
        name, kind = control.get("name"), _get_control_type(control)
        if control in typed_values:
            pairs.append((name, typed_values[control]))
        elif control is button and kind == "image":
            pairs += [(f"{name}.x", "1"), (f"{name}.y", "1")]
        elif kind in ("checkbox", "radio"):
            if control.get("checked") is not None or (
                kind == "checkbox" and _REMEMBER.search(name)
            ):
                pairs.append((name, control.get("value", "on")))
        elif kind == "select":
            chosen = control.xpath(".//option[@selected]") or control.xpath(".//option")
            pairs += [(name, o.get("value", o.text_content().strip())) for o in chosen[:1]]
        elif control is button or kind not in ("submit", "image", "button", "reset", "file"):
            pairs.append((name, control.get("value", control.text or "")))
    base = BaseUrl(url, charset)
    for href in form.xpath("(//base/@href)[1]"):
        base.apply_base_href(href)
    action = (button is not None and button.get("formaction")) or form.get("action", "").strip()
    if (target := base.resolve_href(action) if action else url) is None:
        return None
    labels = [*form.get("accept-charset", "").replace(",", " ").split(), charset, "utf-8"]
    label = next(name for name in map(resolve_label, labels) if name and "UTF-16" not in name)
    body = urlencode(pairs, encoding=codec_name(label), errors="xmlcharrefreplace").encode()
    return FormSubmission(target, body, any(_CHALLENGE_FIELD.search(name) for name, _ in pairs))


def _find_owner_form(field: Any) -> list[Any]:
    """Return a list of the form that `field` belongs to, or an empty list."""
    found: list[Any] = field.xpath("//form[@id = $id]", id=field.get("form") or "\t")
    return found[:1] or field.xpath("ancestor::form[1]") or field.xpath("preceding::form[1]")


def _get_controls(form: Any) -> list[Any]:
    kinds = "*[self::input or self::select or self::textarea or self::button]"
    found: list[Any] = form.xpath(f".//{kinds} | //{kinds}[@form = $id]", id=form.get("id") or "\t")
    if any(_get_control_type(control) != "hidden" for control in found):
        return found
    # In `<table><form><tr>`, the form ends up empty, and owns the controls that follow it.
    following = form.xpath(f"following::form | following::{kinds}")
    return [*found, *takewhile(lambda element: element.tag != "form", following)]


def _get_control_type(control: Any) -> str:
    default_type = {"input": "text", "button": "submit"}.get(control.tag)
    return str(control.get("type", default_type).lower() if default_type else control.tag)


def _get_password_fields(form: Any) -> list[Any]:
    return [control for control in _get_controls(form) if _get_control_type(control) == "password"]


def _find_user_field(controls: list[Any], password_field: Any) -> Any:
    """Return the likeliest text field in `controls`; of equals, the last before the password."""
    index = controls.index(password_field)
    fields = [
        c
        for c in [*reversed(controls[:index]), *controls[index:]]
        if _get_control_type(c) in _TEXT_TYPES
    ]
    return max(
        fields,
        key=lambda field: (
            "none" not in field.get("style", ""),  # a hidden field is a honeypot
            field.get("autocomplete") == "username",
            bool(_USER_FIELD.search(field.get("name"))),
        ),
        default=None,
    )


def _is_secondary_button(button: Any) -> bool:
    label = f"{button.get('name')} {button.get('value')} {button.text_content()}"
    return bool(_NOT_SUBMITTING.search(label))
