"""Queries that every turn runs. Django takes ten times as long to build and compile one as the database to answer."""

from collections.abc import Callable, Collection
from copy import copy
from functools import lru_cache
from itertools import count, islice
from typing import Any, Generic, ParamSpec, TypeVar, cast

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

# Stand-ins for the arguments: numbers that fit any integer column, and that no query holds as a constant.
_FIRST_STAND_IN = 2_000_000_000


class CompiledOnce(Generic[Arguments, Row]):
    """Decorates a function from ids to a queryset, so that calling it gives the rows.

    The arguments are integers or collections of them, given by position. The function may only pass them on to lookups,
    and ask whether a collection is empty.
    """

    def __init__(self, build: Callable[Arguments, QuerySet[Any, Row]]) -> None:
        self._build: Callable[..., QuerySet[Any, Row]] = build
        self._compiled = lru_cache(maxsize=64)(self._compile)

    def __call__(self, *arguments: Arguments.args, **unused: Arguments.kwargs) -> list[Row]:
        given = [each if isinstance(each, int) else _padded(each) for each in cast(Any, arguments)]
        if (compiled := self._compiled(*(None if isinstance(each, int) else len(each) for each in given))) is None:
            return []
        template, compiler, sql, parameters, slots = compiled
        values = [value for each in given for value in ([each] if isinstance(each, int) else each)]
        filled = tuple(fixed if slot is None else values[slot] for fixed, slot in zip(parameters, slots, strict=True))

        # Django still runs the query and converts its rows.
        running, queryset = copy(compiler), template.all()
        running.connection = connections[DEFAULT_DB_ALIAS]
        running.as_sql = lambda: (sql, filled)
        queryset.query.get_compiler = lambda *args, **kwargs: running
        return list(queryset)

    def first(self, *arguments: Arguments.args, **unused: Arguments.kwargs) -> Row | None:
        return next(iter(self(*arguments, **unused)), None)

    def _compile(self, *lengths: int | None) -> tuple[Any, Any, str, tuple[Any, ...], list[int | None]] | None:
        numbers = count(_FIRST_STAND_IN)
        template = self._build(*(next(numbers) if length is None else [*islice(numbers, length)] for length in lengths))
        stand_ins = range(_FIRST_STAND_IN, next(numbers))
        compiler = template.all().query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            sql, parameters = compiler.as_sql()
        except EmptyResultSet:
            return None
        slots = [
            int(each) - _FIRST_STAND_IN if isinstance(each, int) and int(each) in stand_ins else None
            for each in parameters
        ]
        if len(set(slots) - {None}) != len(stand_ins):
            raise TypeError(f"{self._build.__name__} does not pass all its arguments on unchanged.")
        return template, compiler, sql, tuple(parameters), slots


def _padded(ids: Collection[int]) -> list[int]:
    """To a power of two, so that lists of all lengths need few compilations."""
    listed = list(ids)
    return listed + listed[-1:] * ((1 << (len(listed) - 1).bit_length()) - len(listed))
