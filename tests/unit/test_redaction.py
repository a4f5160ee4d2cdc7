import io
import logging
import pprint

import pytest
from scrapy import Request
from scrapy.settings import Settings

from weightcrawl.downloadermiddlewares.original_url import AddressMiddleware
from weightcrawl.scrapy_utils.logformatter import RedactingFormatter, install_redaction
from weightcrawl.scrapy_utils.original_url import remove_added_parameters
from weightcrawl.utils import redact
from weightcrawl.utils.redact import redact_secrets


@pytest.mark.parametrize(
    "values",
    [
        {"HTTPAUTH_PASS": "s3cr"},
        {"MAIL_PASS": "s3cr " * 40},
        {"FTP_PASSWORD": 'it\'s "s3cr"'},
        {"AWS_ACCESS_KEY_ID": "s3cr", "AWS_SECRET_ACCESS_KEY": "s3cr", "AWS_SESSION_TOKEN": "s3cr"},
        {"FEED_URI": "ftp://me:s3cr@a.test/out", "FILES_STORE": "s3://id:s3cr/x@bucket/"},
        {"proxy": "socks5://me:s3cr@a.test:1080", "http_pass": "s3cr"},
        {"DSN": "https://s3cr@a.test/1", "DATABASE": "host=a.test password=s3cr"},
        {b"Authorization": [b"Bearer s3cr"], b"X-Api-Key": [b"s3cr"], "Cookie": "id=s3cr"},
        {"feed/uri": "https://a.test/out?sv=1&sig=s3cr"},
    ],
)
def test_secrets_in_a_logged_dict_are_masked(values):
    text = redact_secrets(pprint.pformat(values | {"~other": "visible"}))
    assert "s3cr" not in text
    assert "'~other': 'visible'" in text


@pytest.mark.parametrize(
    "text",
    [
        "{'key': 'tea', 'token_count': 3, 'COOKIES_ENABLED': False, 'author': 'Lu Yu'}",
        "{'errors/auth': 5, 'validation/pass': 120, 'dropped/missing_key': 2}",
    ],
)
def test_other_values_are_unchanged(text):
    assert redact_secrets(text) == text


def test_filter_keeps_the_handlers_format(monkeypatch):
    monkeypatch.setattr(redact, "_secret_values", [])
    logger, stream = logging.Logger("project"), io.StringIO()
    logger.addHandler(handler := logging.StreamHandler(stream))
    handler.setFormatter(logging.Formatter("<%(levelname)s> %(message)s"))
    headers = {"Authorization": "Bearer header-s3cr"}
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [handler])
        patch.setattr(logging.root.manager, "loggerDict", {})
        install_redaction(
            Settings({"MY_TOKEN": "setting-s3cr", "DEFAULT_REQUEST_HEADERS": headers})
        )
    logger.error("100%% of %s", "setting-s3cr", exc_info=ValueError("bad header-s3cr"))
    assert stream.getvalue() == "<ERROR> 100% of ***\nValueError: bad ***\n"


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"Location: /b?k=s3cr\r\n", b"Location: /b\r\n"),
        (b"/b?k=s3cr&page=2", b"/b?page=2"),
        (b'"/b?page=2&amp;k=s3cr"', b'"/b?page=2"'),
        (b"/b?ok=s3cr&k=s3crx", b"/b?ok=s3cr&k=s3crx"),
    ],
)
def test_added_parameters_are_removed(data, expected):
    AddressMiddleware().process_request(request := Request("http://a.test/?page=2"))
    assert remove_added_parameters(data, request.replace(url=f"{request.url}&k=s3cr")) == expected


@pytest.fixture
def handler(monkeypatch):
    """The only handler that `install_redaction` finds."""
    handler = logging.StreamHandler(io.StringIO())
    monkeypatch.setattr(redact, "_secret_values", [])
    monkeypatch.setattr(logging.root, "handlers", [handler])
    monkeypatch.setattr(logging.root.manager, "loggerDict", {})
    return handler


def test_field_name_in_a_key_setting_stays_in_the_log(handler):
    install_redaction(Settings({"PARTITION_KEY": "category", "COSMOS_PRIMARY_KEY": "C2y6yDjf5R"}))
    handler.handle(logging.makeLogRecord({"msg": "GET /category/tea with C2y6yDjf5R"}))
    assert handler.stream.getvalue() == "GET /category/tea with ***\n"


def test_exception_in_a_log_argument_does_not_reach_the_caller(handler, capsys):
    class Unprintable:
        def __str__(self):
            raise AttributeError("no name")

    install_redaction(Settings())
    handler.handle(logging.makeLogRecord({"msg": "%s", "args": (Unprintable(),)}))
    assert "--- Logging error ---" in capsys.readouterr().err


def test_formatter_escapes_control_characters():
    record = logging.makeLogRecord({"msg": "茶 %s\n\tend", "args": ("\x1b[2J\x9b\u202e",)})
    assert (
        RedactingFormatter(Settings()).format(record).endswith("茶 \\u001b[2J\\u009b\\u202e\n\tend")
    )
