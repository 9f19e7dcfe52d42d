import io
import logging
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.site.downloads import attachment, safe_filename
from chatapp.site.logs import PlainFormatter


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("../../etc/passwd.json", "_.._etc_passwd.json"),
        ('a"\r\nSet-Cookie: x.png', "a_Set-Cookie_ x.png"),
        ("沈青.png", "沈青.png"),
        (".json", "untitled.json"),
        ("Dr. Bell.md", "Dr. Bell.md"),
        ("长" * 200 + ".jsonl", "长" * 60 + ".jsonl"),
    ],
)
def test_a_name_becomes_one_harmless_file(name, safe):
    assert safe_filename(name) == safe


@given(st.text(st.characters(exclude_categories=())))
def test_any_name_makes_a_valid_header(name):
    header = attachment(b"", f"{name}.json", "application/json")["Content-Disposition"]

    assert header.isascii() and header.isprintable() and header.rstrip('"').endswith(".json")


async def test_a_download_streams_without_being_read_whole():
    file = io.BytesIO(bytes(1_000_000))
    chunks = aiter(attachment(file, "all.zip", "application/zip"))

    first = await anext(chunks)
    assert 0 < file.tell() < 1_000_000
    assert len(first) + sum([len(chunk) async for chunk in chunks]) == 1_000_000
    assert file.closed


def logged(message, exc_info=None):
    return PlainFormatter().format(logging.LogRecord("site", logging.ERROR, "", 0, "%s", (message,), exc_info))


def test_users_text_forges_no_log_line_and_drives_no_terminal():
    assert logged("Bell\n2027 ERROR forged\x1b[2J").endswith(r"Bell\n2027 ERROR forged\x1b[2J")


def test_nor_does_it_inside_a_traceback():
    try:
        raise ValueError("Bell\n2027 ERROR forged\r\x1b[2J")
    except ValueError:
        _first, *rest = logged("Failed", sys.exc_info()).splitlines()

    assert rest and all(line.startswith("    ") and line.isprintable() for line in rest)


@pytest.mark.parametrize("path", ["/join/SECRET/", "/reset/MQ/SECRET/", "/welcome/?token=SECRET"])
def test_links_that_are_as_good_as_passwords_are_not_logged(path):
    assert "SECRET" not in logged(f'"GET {path} HTTP/1.1" 200')
