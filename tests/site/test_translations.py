import re
import shutil
from datetime import date

import nh3
import polib
import pytest
from django.urls import reverse
from django.utils import formats, translation

from lorebook.models import Book
from lorebook.patterns import BadPattern, compile_pattern
from tests.conftest import signed_in
from tests.support.catalogue import CATALOGUES, refresh, strings_in_the_source, untranslated
from tests.support.needs import require

REFRESH = "Run `uv run python -m tests.support.catalogue`; see docs/translating.md."
# Python's two formats, and the macros and tags that help texts quote.
PLACEHOLDER = re.compile(r"%\(\w+\)[a-z]|%[sd%]|\{\{.*?\}\}|\{\w*\}|</?\w+>")

every_catalogue = pytest.mark.parametrize("path", CATALOGUES, ids=lambda path: path.parts[-3])


@pytest.fixture(scope="module")
def source():
    require(shutil.which("xgettext"), "GNU gettext is not installed")
    return strings_in_the_source()


def strings(catalogue):
    return {(entry.msgid_with_context, entry.msgid_plural) for entry in catalogue}


def translations(entries):
    return {entry.msgid_with_context: entry.msgstr_plural or entry.msgstr for entry in entries}


@every_catalogue
def test_a_catalogue_holds_the_strings_of_the_source_and_no_others(path, source):
    assert strings(polib.pofile(path)) == strings(source), REFRESH


@every_catalogue
def test_no_string_is_untranslated_fuzzy_or_obsolete(path):
    catalogue = polib.pofile(path)
    assert untranslated(catalogue) == []
    assert [entry.msgid for entry in catalogue.obsolete_entries()] == [], REFRESH


@every_catalogue
def test_a_translation_keeps_its_placeholders(path):
    differing = [
        (entry.msgid, text)
        for entry in polib.pofile(path).translated_entries()
        for text in entry.msgstr_plural.values() or [entry.msgstr]
        if set(PLACEHOLDER.findall(text)) != set(PLACEHOLDER.findall(entry.msgid_plural or entry.msgid))
    ]
    assert differing == []


@every_catalogue
def test_the_compiled_catalogue_is_up_to_date(path):
    compiled = polib.mofile(path.with_suffix(".mo"))
    assert translations(compiled) == translations(polib.pofile(path).translated_entries()), REFRESH


def test_refreshing_keeps_translations_adds_new_strings_and_drops_old_ones(tmp_path):
    path = tmp_path / "django.po"
    shutil.copy(CATALOGUES[0], path)
    saved = polib.pofile(path).find("Save").msgstr
    source = [polib.POEntry(msgid="Save"), polib.POEntry(msgid="One owl", msgid_plural="Owls")]

    refresh(path, source)

    assert strings(polib.pofile(path)) == {("Save", ""), ("One owl", "Owls")}
    assert untranslated(polib.pofile(path)) == ["One owl"]
    assert translations(polib.mofile(path.with_suffix(".mo"))) == {"Save": saved}


def test_the_lorebook_editor_has_no_english_for_a_chinese_browser(bob):
    book = Book.objects.create(owner=bob, name="雾城")
    entry = book.entries.create(title="灯塔", keys=["灯塔"], content="灯塔在北岸。")
    client = signed_in(bob)
    for url in (
        reverse("admin:lorebook_book_changelist"),
        reverse("admin:lorebook_book_change", args=[book.pk]),
        reverse("admin:lorebook_entry_changelist"),
        reverse("admin:lorebook_entry_changelist", query={"q": "无"}),
        reverse("admin:lorebook_entry_change", args=[entry.pk]),
    ):
        text = nh3.clean(client.get(url, headers={"Accept-Language": "zh-CN"}).text, tags=set())
        assert "世界书" in text
        # Lower-case words are the names of icons.
        assert set(re.findall(r"[A-Z][a-z]+", text)) <= {"Longtale", "Silly", "Tavern", "Token"}, url


def test_dates_and_the_cause_of_a_bad_pattern_are_in_chinese():
    with translation.override("zh-hans"):
        assert formats.date_format(date(2027, 1, 3), "MONTH_DAY_FORMAT") == "1月3日"
        with pytest.raises(BadPattern, match="没有配对"):
            compile_pattern("(a")
