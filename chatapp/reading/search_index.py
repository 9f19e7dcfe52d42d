"""The full-text index of messages, kept by the database itself so that no way of writing a message can miss it.

CJK is written without spaces, so each of its characters is indexed as a word. A live reply is indexed when it ends.
"""

import re
from typing import Any

from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder

# Changing these needs a migration that rebuilds the index: SQLite removes a text by spelling it out again.
CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_CJK_RUN = re.compile(f"[{CJK}]+")
# PostgreSQL's parser would join words across these, or take them for letters.
_SEPARATORS = (
    "!-/:-@\\[-`{-~\u00a0-\u00bf\u2000-\u2bff\u3000-\u303f\uff01-\uff0f\uff1a-\uff20\uff5b-\uff65\U0001f000-\U0001faff"
)

TABLE = "reading_search"
_ADD = f"INSERT INTO {TABLE}(rowid, words) SELECT new.id, spaced_cjk(new.text) WHERE new.status != 'live';"
_REMOVE = (
    f"INSERT INTO {TABLE}({TABLE}, rowid, words)"
    " SELECT 'delete', old.id, spaced_cjk(old.text) WHERE old.status != 'live';"
)
_TRIGGERS = {
    f"{TABLE}_insert": f"AFTER INSERT ON chats_message BEGIN {_ADD} END",
    f"{TABLE}_delete": f"AFTER DELETE ON chats_message BEGIN {_REMOVE} END",
    f"{TABLE}_update": (
        "AFTER UPDATE OF text, status ON chats_message WHEN old.text != new.text OR old.status != new.status"
        f" BEGIN {_REMOVE} {_ADD} END"
    ),
}


def spaced_cjk(text: str) -> str:
    return text if text.isascii() else _CJK_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def postgres_words(expression: str) -> str:
    """SQL for the same spacing, of a column or a parameter."""
    separated = f"regexp_replace({expression}, '[{_SEPARATORS}]', ' ', 'g')"
    return f"regexp_replace({separated}, '[{CJK}]', ' \\& ', 'g')"


# A table of its own: an index on the messages would parse each one again whenever it joined or left the path.
# The triggers name no column, since PostgreSQL would then refuse to alter it.
_ON_POSTGRES = f"""
    CREATE TABLE {TABLE} (id bigint PRIMARY KEY, words tsvector NOT NULL);
    CREATE INDEX ON {TABLE} USING gin (words);
    CREATE FUNCTION {TABLE}_follow() RETURNS trigger LANGUAGE plpgsql AS $body$ BEGIN
        IF TG_OP = 'TRUNCATE' THEN
            TRUNCATE {TABLE};
        ELSIF (OLD.text, OLD.status) IS DISTINCT FROM (NEW.text, NEW.status) THEN
            IF OLD.status != 'live' THEN
                DELETE FROM {TABLE} WHERE id = OLD.id;
            END IF;
            IF NEW.status != 'live' THEN
                INSERT INTO {TABLE} VALUES (NEW.id, strip(to_tsvector('simple', {postgres_words("NEW.text")})));
            END IF;
        END IF;
        RETURN NULL;
    END $body$;
    CREATE TRIGGER {TABLE}_rows AFTER INSERT OR UPDATE OR DELETE ON chats_message
        FOR EACH ROW EXECUTE FUNCTION {TABLE}_follow();
    CREATE TRIGGER {TABLE}_all AFTER TRUNCATE ON chats_message EXECUTE FUNCTION {TABLE}_follow();
    INSERT INTO {TABLE}
        SELECT id, strip(to_tsvector('simple', {postgres_words("text")})) FROM chats_message WHERE status != 'live';
"""


def install(connection: BaseDatabaseWrapper) -> None:
    uninstall(connection)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_ON_POSTGRES)
            return
        cursor.execute(
            f"CREATE VIRTUAL TABLE {TABLE} USING"
            " fts5(words, content='', columnsize=0, tokenize='unicode61 remove_diacritics 0')"
        )
        cursor.execute(
            f"INSERT INTO {TABLE}(rowid, words) SELECT id, spaced_cjk(text) FROM chats_message WHERE status != 'live'"
        )
        for name, definition in _TRIGGERS.items():
            cursor.execute(f"CREATE TRIGGER {name} {definition}")


def uninstall(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"DROP FUNCTION IF EXISTS {TABLE}_follow CASCADE; DROP TABLE IF EXISTS {TABLE}")
            return
        for name in _TRIGGERS:
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}")
        cursor.execute(f"DROP TABLE IF EXISTS {TABLE}")


def register_function(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("spaced_cjk", 1, spaced_cjk, deterministic=True)


def restore_after_migrating(using: str, **signal: Any) -> None:
    """SQLite alters a table by making it anew, which drops its triggers."""
    connection = connections[using]
    if connection.vendor != "sqlite" or not MigrationRecorder(connection).migration_qs.filter(app="reading").exists():
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        present = {name for (name,) in cursor.fetchall()}
    if not present.issuperset(_TRIGGERS):
        with transaction.atomic(using):
            install(connection)
