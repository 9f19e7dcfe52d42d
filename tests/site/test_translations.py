import re
import shutil

import polib
import pytest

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
