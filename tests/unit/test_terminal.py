"""Control characters in output for a terminal."""

import json

import pytest

from weightcrawl.store.serialization import to_json
from weightcrawl.utils.terminal import escape_controls, escape_json_controls, replace_controls

CONTROLS = "\x00\x07\r\x1b\x7f\x80\x85\x9b\x9f\u202a\u202e\u2066\u2069"


@pytest.mark.parametrize("control", CONTROLS, ids=ascii)
def test_control_character_is_never_printed(control):
    value = {f"key{control}": f"茶\\{control}[2J"}
    document = escape_json_controls(to_json(value)).decode()
    assert json.loads(document) == value
    assert control not in document + escape_controls(control) + replace_controls(control)


def test_text_and_line_breaks_are_not_escaped():
    assert escape_controls("茶 é\n\tשלום\x9b") == "茶 é\n\tשלום\\u009b"
