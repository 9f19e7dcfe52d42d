import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorebook.actions import create_book
from lorebook.formats import BadBook, is_book, parse_json, read_book, write_character_book, write_world_info
from lorebook.formats.fields import CARD_NAMES
from lorebook.formats.loose import join_keys, split_keys
from lorebook.library import compiled

ENTRY = {
    **{
        "uid": 7,
        "key": ["bell", "a, b", "钟"],
        "keysecondary": ["rope"],
        "comment": "Bell",
        "content": "@@depth 1\nOld.",
    },
    **{"constant": True, "disable": True, "selective": False, "selectiveLogic": 2, "order": -5, "position": 7},
    **{"depth": 2, "role": 2, "outletName": "rules", "probability": 12.5, "useProbability": False, "scanDepth": 0},
    **{"caseSensitive": True, "matchWholeWords": False, "excludeRecursion": True, "preventRecursion": True},
    **{
        "delayUntilRecursion": 2,
        "group": "sky, sea",
        "groupOverride": True,
        "groupWeight": 3,
        "useGroupScoring": False,
    },
    **{"sticky": 3, "cooldown": 0, "delay": None, "ignoreBudget": True, "triggers": ["swipe"], "vectorized": True},
    **{"matchPersonaDescription": True, "matchCharacterDescription": False, "matchCharacterPersonality": True},
    **{"matchCharacterDepthPrompt": False, "matchScenario": True, "matchCreatorNotes": False, "displayIndex": 4},
    **{"characterFilter": {"isExclude": True, "names": ["Tobin"], "tags": ["sea"]}, "automationId": "ring"},
    **{"addMemo": True, "mystery": {"a": [1]}, "extensions": {"theirs": 1}, "longtale": {"resident": False}},
}
WORLD = {
    "name": "Marsh",
    "description": "Wet.",
    "scan_depth": 3,
    "extensions": {"theirs": 2, "longtale": {"resident": True, "by_meaning": False}},
    "entries": {"7": ENTRY},
}


def only_entry(data):
    (entry,) = read_book(data).entries
    return entry


def test_world_info_survives_a_round_trip_whole(bob):
    assert write_world_info(create_book(bob, read_book(WORLD))) == WORLD


def test_it_also_survives_a_trip_through_a_card(bob):
    inside_card = write_character_book([create_book(bob, read_book(WORLD))])
    assert inside_card["entries"][0]["extensions"]["outlet_name"] == "rules"
    assert write_world_info(create_book(bob, read_book(inside_card))) == WORLD | {
        "entries": {"7": ENTRY | {"use_regex": False}}
    }


def test_a_cards_own_fields_come_back(bob):
    entry = {"id": "e-1", "keys": ["a"], "content": "A", "name": "N", "priority": 4, "use_regex": True, "enabled": True}
    (written,) = write_character_book([create_book(bob, read_book({"entries": [entry]}))])["entries"]
    assert entry.items() <= written.items()


def test_an_empty_field_that_longtale_does_not_use_comes_back_too(bob):
    book = create_book(bob, read_book({"entries": [{"keys": ["a"], "extensions": {"automation_id": ""}}]}))
    assert write_character_book([book])["entries"][0]["extensions"]["automation_id"] == ""


def test_books_merged_into_a_card_keep_every_entry_apart(bob):
    merged = write_character_book([create_book(bob, read_book(WORLD)) for _ in range(3)])
    assert len({entry["id"] for entry in merged["entries"]}) == 3


def test_a_card_entry_has_its_own_defaults_and_use_regex_changes_nothing():
    entry = only_entry({"entries": [{"keys": ["a.b"], "secondary_keys": ["c"], "use_regex": True, "name": "N"}]})
    assert {"keys": ["a.b"], "selective": False, "position": 1, "enabled": True, "title": "N"}.items() <= entry.items()


@pytest.mark.parametrize(
    "data",
    [
        {
            "spec": "lorebook_v3",
            "data": {
                "entries": [
                    {"keys": ["a", "b"], "content": "T", "comment": "N", "insertion_order": 5, "constant": True}
                ]
            },
        },
        {
            "lorebookVersion": 4,
            "entries": [
                {
                    "keys": ["a", "b"],
                    "text": "T",
                    "displayName": "N",
                    "contextConfig": {"budgetPriority": 5},
                    "forceActivation": True,
                }
            ],
        },
        {
            "kind": "memory",
            "entries": [{"keywords": ["a", "b"], "entry": "T", "name": "N", "weight": 5, "enabled": True}],
        },
        {
            "type": "risu",
            "data": [{"key": "a, b", "content": "T", "comment": "N", "insertorder": 5, "alwaysActive": True}],
        },
        [{"key": "a，b", "content": "T", "comment": "N", "insertorder": 5, "alwaysActive": True}],
        {
            "entries": [
                {"id": "x", "keys": ["a", "b"], "content": "T", "comment": "N", "insertionOrder": 5, "constant": True}
            ]
        },
    ],
    ids=["v3", "novelai", "agnai", "risu", "bare risu", "nativetavern"],
)
def test_other_programs_books_are_read(data):
    entry = only_entry(data)
    assert is_book(data)
    assert {"keys": ["a", "b"], "content": "T", "title": "N", "order": 5, "enabled": True}.items() <= entry.items()
    assert entry.get("constant", False) is ("memory" not in str(data))


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    untidy = {name: str(value).lower() if isinstance(value, int | float) else value for name, value in ENTRY.items()}
    untidy |= {"content": "@@depth 1\r\nOld.\0", "vectorized": True, "displayIndex": 4, "addMemo": True}
    saved = json.dumps(WORLD | {"entries": {"7": untidy, "8": None}}, indent=1).replace("\n", "\r\n")
    assert read_book(parse_json(saved.encode("utf-8-sig"))) == read_book(WORLD)


def test_null_fields_read_like_missing_ones():
    nulls = {
        name: None
        for name in [*CARD_NAMES, "uid", "disable"]
        if name not in ("role", "vectorized", "automationId", "displayIndex")
    }
    assert only_entry({"entries": {"0": nulls}}) == only_entry({"entries": {"0": {}}})


def test_entries_that_share_a_number_are_all_kept():
    assert [entry["uid"] for entry in read_book({"entries": [{"id": 3}, {"id": 3}, {"id": "x"}]}).entries] == [3, 4, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"entries": {"4": {"order": "soon"}}}', "entry 4: in “order”, a number"),
        (b'{"entries": "many"}', "no list"),
        (b'{"entries": [5]}', "entry 0"),
        (b'{"entries":\n {', "line 2"),
        (b'{"name": "caf\xe9"}', "UTF-8"),
        (b"[" * 100_000, "nested"),
        (b"[" * 200 + b"]" * 200, "nested"),
    ],
    ids=range(7),
)
def test_an_unusable_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(BadBook, match=cause):
        read_book(parse_json(content))


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1٣²-/@\0\ud800", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["names", "position", "a"]), inner),
    max_leaves=4,
)


@given(
    data=st.lists(
        st.dictionaries(st.sampled_from([*ENTRY, "keys", "id", "enabled", "text"]), ANYTHING, max_size=4), max_size=2
    )
)
def test_any_entries_are_either_refused_or_stored_scanned_and_written(bob, data):
    try:
        book = create_book(bob, read_book({"entries": data}))
    except BadBook:
        return
    assert len(compiled(book).entries) == len(write_character_book([book])["entries"]) == len(data)
    assert len(read_book(write_world_info(book)).entries) == len(data)


def test_a_comma_list_keeps_regexes_and_macros_whole():
    assert split_keys(r"a，b , /x{1,2}/i,{{pick:c,d}}, e\, f,, /usr/bin") == [
        "a",
        "b",
        "/x{1,2}/i",
        "{{pick:c,d}}",
        "e, f",
        "/usr/bin",
    ]
    keys = ["St. Mary, Virgin", "/a,b/", "长，城"]
    assert split_keys(join_keys(keys)) == keys
