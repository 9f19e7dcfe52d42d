from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import OperationalError
from django.db import connection as database
from django.template.loader import render_to_string
from django.urls import reverse

from chatapp.chats import actions
from chatapp.chats.models import Status
from chatapp.usage import limits
from chatapp.usage.asking import ask_sync
from chatapp.usage.calls import STOPPED, calls_for, close_call, open_call
from chatapp.usage.figures import dollars, percent
from chatapp.usage.models import Call, Purpose
from providers.types import ChatRequest, Problem, ProviderError, Section, Usage
from tests.support.provider import Drop, Fail

# 1,000 tokens by the estimate.
REQUEST = ChatRequest((Section("user", "word" * 1000),))
A_DOLLAR = Usage(prompt=1_000_000, cached=0, output=0)

pytestmark = pytest.mark.django_db(transaction=True)


def spend(user, connection, usage=A_DOLLAR, **ending):
    call = open_call(user, connection, REQUEST, purpose=Purpose.TEST)
    close_call(call, usage, **ending)
    return Call.objects.get(pk=call.pk)


def limit(user, amount):
    user.overrides = {"monthly_limit": amount}
    user.save()


def test_a_call_is_priced_by_its_counts_and_saves_what_the_cache_did_not_charge(alice, connection):
    call = spend(alice, connection, Usage(prompt=10_000, cached=9_000, output=500))
    assert (call.cost, call.saved, call.estimated) == (Decimal("0.0029"), Decimal("0.0081"), False)


def test_the_providers_own_cost_beats_the_price_list(alice, connection):
    assert spend(alice, connection, Usage(prompt=10, output=1, cost=Decimal("0.5"))).cost == Decimal("0.5")


def test_a_missing_cached_count_stays_unknown(alice, connection):
    call = spend(alice, connection, Usage(prompt=100, output=5))
    assert (call.cached, call.cached_share, call.saved) == (None, None, 0)


def test_a_call_whose_process_died_counts_by_its_estimate(alice, connection):
    call = open_call(alice, connection, REQUEST, purpose=Purpose.REPLY)
    assert call.estimated and call.ended is None
    assert limits.spent_this_month(alice) == Decimal("0.0016")


def test_a_stopped_call_counts_its_prompt_and_what_was_written(alice, connection):
    call = spend(alice, connection, None, problem=STOPPED, text="word" * 50, thinking="word" * 50)
    assert (call.prompt, call.output, call.cost, call.estimated) == (1000, 100, Decimal("0.0012"), True)


def test_a_stopped_call_keeps_the_counts_that_came_first_but_not_the_opening_output(alice, connection):
    call = spend(alice, connection, Usage(prompt=900, cached=800, output=1), problem=STOPPED, text="word" * 50)
    assert (call.prompt, call.cached, call.output, call.estimated) == (900, 800, 50, True)


def test_a_broken_off_reply_on_a_warm_cache_is_not_charged_as_a_cold_one(tale, provider):
    provider.script("Half a rep", Drop())
    call = Call.objects.get(message=tale.say("Onward."))
    bill = provider.requests[-1].bill
    assert call.estimated and call.cached is None
    assert float(call.cost) == pytest.approx((bill.prompt - 0.9 * bill.cached) * 1e-6, rel=0.25)


def test_a_side_call_has_a_row_however_it_ends(alice, connection, provider):
    provider.script("Fine.")
    provider.script(Fail(401))
    provider.script("Half an ans", Drop())
    assert ask_sync(alice, connection, REQUEST, purpose=Purpose.SUMMARY).text == "Fine."
    for _ in range(2):
        with pytest.raises(ProviderError):
            ask_sync(alice, connection, REQUEST, purpose=Purpose.SUMMARY)
    fine, refused, dropped = Call.objects.order_by("pk")
    assert fine.cost > 0 and not fine.estimated
    assert (refused.problem, refused.cost) == (Problem.BAD_KEY, 0)
    assert dropped.cost > 0 and dropped.estimated and dropped.ended


def test_a_paid_answer_waits_for_a_database_that_is_away(alice, connection, provider):
    faults = [OperationalError("database or disk is full")]

    def failing_once(execute, sql, *rest):
        if sql.startswith("UPDATE") and faults:
            raise faults.pop()
        return execute(sql, *rest)

    provider.script("Fine.")
    with database.execute_wrapper(failing_once):
        assert ask_sync(alice, connection, REQUEST, purpose=Purpose.SUMMARY).text == "Fine."
    assert faults == [] and len(provider.requests) == 1 and not Call.objects.get().estimated


def test_the_monthly_limit_stops_paid_calls_and_keeps_the_users_text(story, alice, connection, provider):
    limit(alice, 1)
    spend(alice, connection)
    reply = story.say("Hello?")
    assert reply.status == Status.FAILED and "monthly limit of $1.00" in reply.error
    assert provider.requests == [] and story.path[-2].text == "Hello?"


def test_the_limit_spares_free_connections_and_starts_again_each_month(alice, connection):
    limit(alice, 1)
    call = spend(alice, connection)
    connection.free = True
    assert spend(alice, connection).cost == 0
    connection.free = False
    Call.objects.filter(pk=call.pk).update(day=limits.today(alice).replace(day=1) - timedelta(days=1))
    assert spend(alice, connection).cost == 1


def test_a_shared_connections_limit_binds_each_member_but_not_its_owner(alice, bob, connection):
    connection.shared, connection.member_monthly_limit = True, Decimal(1)
    connection.save()
    for user in (alice, alice, bob):
        spend(user, connection)
    limit(bob, 100)
    with pytest.raises(ProviderError, match="shared connection"):
        spend(bob, connection)


def test_deleting_a_chat_does_not_give_its_money_back(story, alice):
    story.say("Hello.")
    spent = limits.spent_this_month(alice)
    actions.delete_chat(story.chat)
    assert limits.spent_this_month(alice) == spent > 0


def test_a_limit_that_cannot_be_kept_stops_calls_unless_the_provider_states_costs(alice, connection):
    connection.chosen_prices = {}
    limit(alice, 5)
    spend(alice, connection, Usage(prompt=10, output=1, cost=Decimal(1)))
    spend(alice, connection, Usage(prompt=10, output=1))
    with pytest.raises(ProviderError, match=r"price of .* is unknown"):
        spend(alice, connection)


def test_opening_a_call_takes_three_queries_under_a_limit(alice, connection, django_assert_num_queries):
    limit(alice, 5)
    with django_assert_num_queries(3):
        open_call(alice, connection, REQUEST, purpose=Purpose.REPLY)


def test_a_replys_line_adds_up_its_calls_and_owns_up_to_estimates(story, provider, django_assert_num_queries):
    story.say("Hello.")
    whole = story.go_on_with_last()
    provider.script("Half a rep", Drop())
    broken = story.say("And then?")
    with django_assert_num_queries(1):
        summaries = calls_for([whole, broken])
    assert summaries[whole.pk].prompt == sum(call.prompt for call in Call.objects.filter(message=whole))
    line, guessed = (render_to_string("usage/reply_line.html", {"summary": summaries[m.pk]}) for m in (whole, broken))
    assert "2 calls" in line and "% cached" in line and "$0.000" in line and "Estimated" not in line
    assert reverse("usage:inspect", args=[whole.pk]) in line
    assert "Estimated" in guessed


@pytest.mark.parametrize(
    ("amount", "shown"),
    [
        (0, "$0.00"),
        (1234.5, "$1,234.50"),
        (0.05, "$0.05"),
        (0.01234, "$0.012"),
        (4.2e-5, "$0.000042"),
        (-0.5, "-$0.50"),
    ],
)
def test_money_keeps_two_significant_digits(amount, shown):
    assert dollars(amount) == shown


def test_a_share_is_never_rounded_up_to_a_whole():
    assert (percent(0.999), percent(0.29), percent(1), percent(None)) == ("99%", "29%", "100%", "—")
