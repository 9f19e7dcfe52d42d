"""Brings the translations up to date with the source: `uv run python -m tests.support.catalogue`."""

import copy
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import polib

ROOT = Path(__file__).resolve().parents[2]
LOCALES = ROOT / "chatapp" / "locale"
CATALOGUES = sorted(LOCALES.glob("*/LC_MESSAGES/django.po"))


def strings_in_the_source():
    """Read from a copy, since makemessages writes scratch files beside the templates."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("chatapp", "lorebook", "memory", "providers", "templates"):
            shutil.copytree(ROOT / name, Path(folder, name), ignore=shutil.ignore_patterns("__pycache__", "locale"))
        Path(folder, "locale").mkdir()
        subprocess.run(
            [sys.executable, "-m", "django", "makemessages", "--locale=en", "--no-location", "--verbosity=0"],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"},
            check=True,
        )
        return polib.pofile(Path(folder, "locale/en/LC_MESSAGES/django.po"))


def untranslated(catalogue):
    return [entry.msgid for entry in catalogue if not entry.obsolete and not entry.translated()]


def refresh(path, source):
    """Sorted, and without line numbers or dates, so that the file changes only when a string does."""
    catalogue = polib.pofile(path, wrapwidth=0)
    known = {(entry.msgid_with_context, entry.msgid_plural): entry for entry in catalogue}
    forms = int(re.search(r"nplurals=(\d+)", catalogue.metadata["Plural-Forms"])[1])
    catalogue.clear()
    for entry in sorted(source, key=lambda entry: (entry.msgid, entry.msgctxt or "")):
        fresh = copy.deepcopy(entry)
        if old := known.get((entry.msgid_with_context, entry.msgid_plural)):
            fresh.msgstr, fresh.msgstr_plural, fresh.tcomment = old.msgstr, old.msgstr_plural, old.tcomment
            fresh.fuzzy = old.fuzzy
        elif entry.msgid_plural:
            fresh.msgstr_plural = dict.fromkeys(range(forms), "")
        catalogue.append(fresh)
    catalogue.save()
    catalogue.save_as_mofile(path.with_suffix(".mo"))
    return catalogue


def main():
    source = strings_in_the_source()
    for path in CATALOGUES:
        missing = untranslated(refresh(path, source))
        print(f"{path.relative_to(ROOT)}: {len(missing)} to translate", *missing, sep="\n  ")


if __name__ == "__main__":
    main()
