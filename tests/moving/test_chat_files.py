import io
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.characters.errors import BadFile
from chatapp.moving import chat_files
from chatapp.moving.chat_files import is_chat, read_chat
from chatapp.moving.dates import read_date
from tests.moving.files import HEADER, MESSAGES, card, jsonl

CLEAN = jsonl(HEADER, *MESSAGES)


def read(content):
    return read_chat(lambda: io.BytesIO(content), "Title")


def places(content):
    return list(read(content).places())


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2024-07-12T01:31:37.123Z", (2024, 7, 12, 1, 31, 37, 123_000)),
        (1687679353000, (2023, 6, 25, 7, 49, 13)),
        ("1687679353000", (2023, 6, 25, 7, 49, 13)),
        ("June 19, 2023 2:20pm", (2023, 6, 19, 6, 20)),
        ("June 19, 2023 12:20am", (2023, 6, 18, 16, 20)),
        ("2024-07-12@01h31m37s123ms", (2024, 7, 12, 1, 31, 37, 123_000)),
        ("2024-7-12@01h31m37s", (2024, 7, 12, 1, 31, 37)),
        ("2024-6-5 @14h 56m 50s 682ms", (2024, 6, 5, 14, 56, 50, 682_000)),
    ],
)
def test_every_form_of_date_is_read(written, meant):
    assert read_date(written, ZoneInfo("Asia/Shanghai")) == datetime(*meant, tzinfo=UTC)


@pytest.mark.parametrize("written", [None, "", "soon", "9" * 30, "2024-13-45@01h31m37s", "0001-01-01T00:00+10:00", []])
def test_a_date_that_makes_no_sense_is_unknown(written):
    assert read_date(written) is None


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n") + b"\r\n\r\n",
        CLEAN.decode().encode("utf-16"),
        CLEAN.replace(b'"swipe_id": 1', b'"swipe_id": "1"').replace(b": true", b': "true"'),
        jsonl(*MESSAGES),
        jsonl(HEADER, *({"swipes": None, "swipe_id": None, "extra": None, "is_user": None} | one for one in MESSAGES)),
    ],
    ids=["bom and crlf", "utf-16", "strings", "no header", "nulls"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert is_chat(io.BytesIO(saved))
    assert places(saved) == places(CLEAN)


def test_chubs_wrapped_texts_are_unwrapped():
    (place,) = places(jsonl({"mes": {"message": "b"}, "swipes": [{"message": "a"}, {"message": "b"}]}))
    assert ([swipe.text for swipe in place.swipes], place.chosen) == (["a", "b"], 1)


def test_a_swipe_number_out_of_range_loses_no_text():
    (place,) = places(jsonl({"mes": "shown", "swipes": ["a", "b"], "swipe_id": 2}))
    assert ([swipe.text for swipe in place.swipes], place.chosen) == (["a", "b", "shown"], 2)


def test_bad_lines_are_reported_by_number_and_the_rest_is_read():
    content = jsonl('{"chat_metadata": {', MESSAGES[0], "", "[1]", {"name": "x"}, MESSAGES[1]) + b'\n{"mes": "caf\xe9"}'
    parsed = read(content)
    assert is_chat(io.BytesIO(content))
    assert parsed.count == 2
    assert [line.split(" was")[0] for line in parsed.bad_lines] == ["Line 1", "Line 4", "Line 5", "Line 7"]


def test_an_overlong_line_keeps_the_numbering(monkeypatch):
    monkeypatch.setattr(chat_files, "LONGEST_LINE", 100)
    parsed = read(jsonl({"mes": "x" * 350}, {"mes": "fine"}, "oops"))
    assert (parsed.count, [line[:6] for line in parsed.bad_lines]) == (1, ["Line 1", "Line 3"])


def test_a_chat_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(chat_files, "CHAT_MESSAGES", 3)
    with pytest.raises(BadFile, match="at most 3 messages"):
        read(CLEAN)


def test_a_card_that_mentions_a_chats_keys_is_no_chat():
    assert not is_chat(io.BytesIO(json.dumps(card("Tobin", extensions={"user_name": "x", "mes": "y"})).encode()))


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 9), st.binary(max_size=4)), max_size=5))
def test_damage_anywhere_is_reported_and_never_a_crash(damage):
    content = CLEAN
    for at, removed, inserted in damage:
        content = content[:at] + inserted + content[at + removed :]
    try:
        parsed = read(content)
    except BadFile:
        return
    assert parsed.count == len(list(parsed.places()))
    assert parsed.count >= len(MESSAGES) or parsed.bad_lines
