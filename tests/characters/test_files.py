import io
import json
import struct
import zipfile
import zlib
from contextlib import suppress

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from chatapp.characters.actions import add_starters, import_card, import_parsed_card
from chatapp.characters.cards import read_card
from chatapp.characters.document import FIELDS
from chatapp.characters.errors import BadFile, NotACard
from chatapp.characters.export import card_json, card_png
from chatapp.characters.models import Character
from chatapp.characters.pictures import picture_path, store_picture
from lorebook.models import Book
from tests.characters.samples import as_byaf, as_charx, as_json, as_png, as_zip, card, picture

V1 = {"name": "Odile", "description": "Keeps bees.", "first_mes": "Mind the hives."}
PYGMALION = {"char_name": "Odile", "char_persona": "Keeps bees.", "char_greeting": "Mind the hives."}
CONTAINERS = {
    "json": as_json(card()),
    "png": as_png(("chara", card())),
    "zTXt": as_png(("Chara", card()), zip=True),
    "iTXt": as_png(("ccv3", card()), method="add_itxt", zip=True),
    "charx": as_charx(),
    "jpeg and zip": picture("JPEG") + as_charx(),
}
OLDER = {
    "v1": as_json(V1),
    "flat with a spec": as_json(V1 | {"spec": "tavern_ai"}),
    "pygmalion": as_json(PYGMALION),
    "yaml": b"\xef\xbb\xbfname: Odile\r\ncontext: Keeps bees.\r\ngreeting: |-\r\n  Mind the hives.\r\n",
}


def read(content):
    return read_card(io.BytesIO(content))


def bring(user, content):
    return import_card(user, io.BytesIO(content))


def fields(character):
    return {name: getattr(character, name) for name in FIELDS}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_every_container_gives_the_same_character(alice, kind):
    character = bring(alice, CONTAINERS[kind])
    assert (character.name, character.description) == ("Odile", "{{char}} keeps bees. 蜂 🐝")
    assert character.greetings == ["Mind the hives.", "You again."]
    assert character.examples == "<START>\n{{user}}: Ouch.\n{{char}}: I did say."
    assert (character.depth_prompt_depth, character.depth_prompt_role) == (2, "user")
    assert (character.books.get().entries.count(), character.scripts.get().find) == (2, "/--/g")
    assert bool(character.picture) == (kind != "json")


@pytest.mark.parametrize("kind", OLDER)
def test_older_formats_are_read(kind):
    found = read(OLDER[kind]).fields
    assert (found["name"], found["description"], found["greetings"]) == ("Odile", "Keeps bees.", ["Mind the hives."])


def test_the_first_ccv3_chunk_wins_and_data_beats_the_flat_fields():
    chunks = ("chara", card(name="Old")), ("ccv3", card(name="New") | {"name": "Flat"}), ("ccv3", card(name="Late"))
    assert read(as_png(*chunks)).name == "New"


def test_a_file_as_people_save_it_is_the_same_as_a_clean_one():
    messy = card(tags="Bees, calm,bees", character_version=2, system_prompt=None, first_mes="")
    messy["data"]["alternate_greetings"] = ["Mind the hives.", None, "You again."]
    content = b"\xef\xbb\xbf" + json.dumps(messy, indent=1).replace("\n", "\r\n").encode()
    assert read(content).fields == read(as_json(card())).fields


def test_byaf_brings_its_lore_greetings_and_chats():
    found = read(as_byaf())
    assert found.fields["description"] == "{{char}} likes {{user}}, {{user}}."
    assert found.fields["examples"] == "<START>\n{{user}}: Ouch.\n{{char}}: I did say."
    assert found.fields["greetings"] == ["Mind the hives.", "You again."]
    assert (found.book.entries[0]["keys"], found.picture) == (["queen", "hive"], picture())
    [chat] = found.chats
    assert [(one.is_user, one.texts[one.chosen]) for one in chat.messages] == [
        (False, "Mind the hives."),
        (True, "Hello."),
        (False, "Hum."),
    ]


def test_names_in_an_archive_never_become_paths(alice, pictures):
    parsed = read(as_charx(icon="../escaped.png"))
    character, _ = import_parsed_card(alice, parsed)
    assert {path for path in pictures.parent.rglob("*") if path.is_file()} == {
        picture_path(character.picture, size) for size in ("full", "small")
    }
    assert Image.open(picture_path(character.picture)).size == (30, 40)
    assert "1 other file" in parsed.remarks[0]


def zip_bomb():
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("card.json", b" " * 2**20)
        archive.getinfo("card.json").file_size = 2**30  # Packing a real gigabyte would take seconds.
    return output.getvalue()


def vast_picture():
    content = as_png(("chara", card()))
    header = b"IHDR" + struct.pack(">II", 9000, 9000) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


REFUSALS = {
    "plain png": (picture(), "holds no character card"),
    "plain jpeg": (picture("JPEG"), "holds no character card"),
    "cut-off png": (CONTAINERS["png"][:-30], "cut off"),
    "cut-off charx": (CONTAINERS["charx"][:-30], "cut off"),
    "cut-off json": (CONTAINERS["json"][:-30], "not valid JSON"),
    "zip bomb": (zip_bomb(), "zip bomb"),
    "vast picture": (vast_picture(), "million pixels"),
    "empty": (b"", "empty"),
    "prose": (b"Dear diary", "not a character card"),
    "deep json": (b"[" * 100_000, "nested too deeply"),
    "deep yaml": (b"name: " + b"[" * 600, "not valid YAML"),
    "nameless": (as_json(card(name=" ")), "no name"),
    "not text": (as_json(card(description=["Keeps", "bees"])), "“description” is not text"),
    "yaml list": (b"name: Odile\ngreeting: [Hello]", "“greeting” is not text"),
    "greetings": (as_json(card(alternate_greetings=["a"] * 2001)), "2000 greetings"),
    "scripts": (as_json(card(extensions={"regex_scripts": [{}] * 1001})), "1000 scripts"),
    "bad book": (as_json(card(character_book={"entries": [3]})), "Lore entry 0"),
    "byaf with a gap": (as_zip({"manifest.json": {"characters": ["../../etc/passwd"]}}), "lacks"),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_a_bad_file_is_refused_by_its_cause_and_leaves_nothing(alice, pictures, kind):
    content, cause = REFUSALS[kind]
    with pytest.raises(BadFile, match=cause):
        bring(alice, content)
    assert (Character.objects.count(), Book.objects.count(), list(pictures.iterdir())) == (0, 0, [])


@pytest.mark.parametrize(
    "content",
    [
        as_json({"name": "World", "description": "A book.", "entries": {}}),
        as_json({"spec": "lorebook_v3", "data": {"name": "World", "description": "", "entries": []}}),
        as_json({"name": "Group", "members": []}),
        b'{"user_name": "a"}\n{"name": "b", "mes": "c"}\n',
        as_zip({"settings.json": {}}),
    ],
    ids=["book", "v3 book", "group", "chat", "backup"],
)
def test_other_kinds_of_file_are_told_apart(content):
    with pytest.raises(NotACard):
        read(content)


def test_a_failure_while_saving_leaves_no_picture(alice, pictures):
    parsed = read(CONTAINERS["png"])
    parsed.scripts[0].fields["name"] = None
    with pytest.raises(Exception, match=r"(?i)null"):
        import_parsed_card(alice, parsed)
    assert (Character.objects.count(), list(pictures.iterdir())) == (0, [])


def test_a_damaged_picture_does_not_cost_the_card(alice):
    parsed = read(as_zip({"card.json": card(assets=[{"type": "icon", "uri": "embeded://a"}]), "a": b"<svg/>"}))
    character, _ = import_parsed_card(alice, parsed)
    assert (character.picture, "without it" in parsed.remarks[-1]) == ("", True)


def test_only_upright_pixels_are_stored():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "my home address"})
    stored = picture_path(store_picture(picture("JPEG", (3072, 1024), exif=exif) + b"<script>"))
    assert Image.open(stored).size == (512, 1536)
    assert b"my home" not in stored.read_bytes() and b"<script>" not in stored.read_bytes()


def test_importing_twice_makes_no_copy(alice, bob, odile):
    starred = card()
    starred["data"]["extensions"]["fav"] = True
    again = import_parsed_card(alice, read(as_png(("chara", starred | {"chat": "today"}))), tags=["moved", "BEES"])
    assert (again, again[0].tags) == ((odile, False), ["Bees", "calm", "moved"])
    assert bring(bob, CONTAINERS["png"]) != odile
    assert bring(alice, as_png(("chara", card(scenario="A cellar.")))) != odile


def test_a_card_finds_the_book_that_it_names(alice, odile):
    assert bring(alice, as_json(V1 | {"extensions": {"world": "Orchard"}})).books.get() == odile.books.get()


def test_an_untouched_card_exports_as_it_came(odile):
    original, exported = card(), json.loads(card_json(odile))
    original["data"].pop("character_book")
    book = exported["data"].pop("character_book")
    assert {key: exported[key] for key in original} == original
    assert [(entry["keys"], entry["enabled"]) for entry in book["entries"]] == [(["queen"], True), (["smoke"], False)]
    assert (book["name"], book["entries"][0]["extensions"]["mine"]) == ("Orchard", 7)


@pytest.mark.parametrize("write", [card_json, card_png])
def test_edits_survive_a_round_trip(bob, odile, write):
    odile.nickname, odile.greetings, odile.tags, odile.depth_prompt = "Odi", ["Only this."], [], "Hum."
    odile.save()
    twin = bring(bob, write(odile))
    assert fields(twin) == fields(odile)
    assert twin.books.get().entries.count() == 2
    assert twin.remainder.document["data"]["extensions"]["depth_prompt"]["odd"] == 1


def test_removed_text_lingers_in_no_older_key(alice):
    character = bring(alice, as_json(V1 | PYGMALION))
    character.description = "Keeps wasps."
    exported = card_json(character)
    assert b"bees" not in exported and json.loads(exported)["char_persona"] == "Keeps wasps."


def test_the_starters_come_with_pictures_and_keyed_lore(alice):
    starters = add_starters(alice)
    assert add_starters(alice) == starters
    assert {character.name for character in starters} == {"Ilse Varrow", "沈照"}
    for character in starters:
        entries = character.books.get().entries.all()
        assert character.picture and len(entries) >= 8
        assert all(entry.enabled and entry.keys and not entry.constant for entry in entries)


KEYS = st.sampled_from(
    [*card(), *card()["data"], *PYGMALION, *card()["data"]["extensions"], "entries", "nickname", "findRegex", "depth"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=150)
@given(top=st.dictionaries(KEYS, VALUES, max_size=2), data=st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_json_is_refused_or_survives_a_round_trip(alice, top, data):
    with suppress(BadFile), transaction.atomic():
        character = bring(alice, json.dumps(card(**data) | top).encode())
        try:
            assert read(card_json(character)).fields == fields(character)
        except BadFile as error:
            pytest.fail(f"Our own export was refused: {error}")


@settings(max_examples=600)
@given(
    content=st.sampled_from([*CONTAINERS.values(), *OLDER.values(), as_byaf()]),
    damage=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), max_size=3),
)
def test_damaged_bytes_are_refused_or_read(content, damage):
    for share, removed, added in damage:
        at = int(share * len(content))
        content = content[:at] + added + content[at + removed :]
    with suppress(BadFile):
        assert read(content).name
