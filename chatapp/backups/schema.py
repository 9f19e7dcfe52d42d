"""The tables as a given set of migrations leaves them, which need not be as today's models describe them."""

from collections.abc import Collection

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from chatapp.backups.archive import BackupError

Migrations = Collection[tuple[str, str]]

# Old sign-ins must not come back to life.
LEFT_OUT = {"sessions.session"}


def applied_migrations() -> list[tuple[str, str]]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def models_at(migrations: Migrations) -> dict[str, type[Model]]:
    loader = MigrationLoader(None)
    if unknown := sorted(set(migrations) - set(loader.graph.nodes)):
        raise BackupError(
            f"The data comes from a newer release: this one has no migration {'.'.join(unknown[0])}. Upgrade first."
        )
    models = loader.project_state(list(migrations)).apps.get_models(include_auto_created=True)
    return {
        model._meta.label_lower: model
        for model in models
        if model._meta.managed and not model._meta.proxy and model._meta.label_lower not in LEFT_OUT
    }


def migrate_to(migrations: Migrations) -> None:
    """Undoes the migrations that are not among these, then applies those that are missing."""
    wanted = set(migrations)
    for backwards in (True, False):
        executor = MigrationExecutor(connection)
        applied = executor.loader.applied_migrations
        changing = set(applied) - wanted if backwards else wanted - set(applied)
        everything = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        plan = [(step, backwards) for step, _ in everything if (step.app_label, step.name) in changing]
        if plan:
            executor.migrate([], plan=plan[::-1] if backwards else plan)


def last_id(model: type[Model]) -> int:
    if model._meta.auto_field is None:
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", _sequence_of(model))
        return int((cursor.fetchone() or [0])[0] or 0)


def set_last_id(model: type[Model], value: int) -> None:
    if model._meta.auto_field is None or not value:
        return
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [model._meta.db_table, value])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [*_sequence_of(model), value])


def _sequence_of(model: type[Model]) -> list[str]:
    return [connection.ops.quote_name(model._meta.db_table), str(model._meta.pk.column)]
