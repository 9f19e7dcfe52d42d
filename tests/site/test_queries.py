import pytest
from django.db.models import Q

from chatapp.accounts.models import User
from chatapp.site.queries import CompiledOnce


def among_or(ids, other):
    return User.objects.filter(Q(pk__in=ids) | Q(pk=other), is_active=True, username__startswith="u").order_by("pk")


def test_it_gives_what_the_queryset_would_for_any_arguments(db):
    ids = [User.objects.create(username=f"u{n}", is_active=n != 3, overrides={"n": n}).pk for n in range(9)]
    compiled = CompiledOnce(among_or)
    for length in range(9):
        for other in (0, ids[8]):
            rows = compiled(set(ids[:length]), other)
            assert [(row.pk, row.overrides, row.date_joined) for row in rows] == list(
                among_or(ids[:length], other).values_list("pk", "overrides", "date_joined")
            )


def test_it_reads_the_database_every_time(alice):
    name = CompiledOnce(lambda ids: User.objects.filter(pk__in=ids).values_list("username", flat=True))
    assert name.first([alice.pk]) == "alice"
    User.objects.update(username="alicia")
    assert (name.first([alice.pk]), name.first([])) == ("alicia", None)


def test_a_function_that_computes_with_its_arguments_is_refused(db):
    with pytest.raises(TypeError, match="unchanged"):
        CompiledOnce(lambda pk: User.objects.filter(pk=pk - 1))(1)
