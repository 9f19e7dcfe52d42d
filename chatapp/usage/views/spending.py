from datetime import timedelta

from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from chatapp.accounts.models import User
from chatapp.accounts.requests import SignedInRequest
from chatapp.characters.models import Character
from chatapp.chats.access import access_chat
from chatapp.connections.access import usable_connections
from chatapp.site.downloads import attachment
from chatapp.usage import limits
from chatapp.usage.causes import HARMLESS
from chatapp.usage.charts import Point, cost_chart, share_chart
from chatapp.usage.comparing import open_comparison
from chatapp.usage.export import as_csv
from chatapp.usage.models import Call, Purpose, sealed
from chatapp.usage.totals import period_of, totals_of

PERIODS = {"7": 7, "30": 30, "90": 90, "365": 365}
CHARACTERS_SHOWN = 25
CALLS_PER_PAGE = 50
TURNS_PER_CHART = 400


@require_safe
def overview(request: SignedInRequest) -> HttpResponse:
    user, days = request.user, PERIODS.get(request.GET.get("days", ""), 30)
    today = limits.today(user)
    period = period_of(user, today - timedelta(days=days - 1), today)
    labelled = [(date_format(day, "MONTH_DAY_FORMAT"), totals) for day, totals in period.days.items()]

    characters = list(period.characters.items())[:CHARACTERS_SHOWN]
    names = dict(Character.objects.filter(pk__in=[pk for pk, _totals in characters if pk]).values_list("pk", "name"))
    purposes = dict(Purpose.choices)
    shared = usable_connections(user).exclude(owner=user).filter(free=False, member_monthly_limit__isnull=False)
    context = {
        "days": days,
        "periods": PERIODS.values(),
        "totals": period.whole,
        "cost_chart": cost_chart([Point(label, each.cost if each.calls else None) for label, each in labelled]),
        "share_chart": share_chart([Point(label, each.hit_rate) for label, each in labelled]),
        "recent_days": [(label, each) for label, each in reversed(labelled[-31:]) if each.calls],
        "characters": [(names.get(pk or 0, _("No character, or a deleted one")), each) for pk, each in characters],
        "more_characters": len(period.characters) - len(characters),
        "purposes": [(purposes.get(purpose, purpose), each) for purpose, each in period.purposes.items()],
        "spent": limits.spent_this_month(user),
        "limit": limits.own_limit(user),
        "allowances": [(each, limits.spent_this_month(user, each)) for each in shared],
    }
    return render(request, "usage/overview.html", context)


@require_safe
def chat_usage(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    calls = Call.objects.filter(chat=chat)
    if comparison := open_comparison(chat):
        calls = calls.filter(started__lt=comparison.created)
    replies = calls.filter(purpose=Purpose.REPLY, prompt__gt=0).order_by("-id")
    page = Paginator(replies.values_list("pk", flat=True), TURNS_PER_CHART).get_page(request.GET.get("page"))
    shown = Call.objects.filter(pk__in=list(page)).order_by("id")
    rows = shown.values_list("pk", "message_id", "prompt", "cached", "cost", "trace__cause", "trace__expired")

    costs, shares = [], []
    # Reversing each of several hundred addresses would take longer than all the rest.
    address = reverse("usage:inspect", args=[0]).removesuffix("0/")
    turn_label = _("Turn %(number)d")
    first = page.paginator.count - page.end_index() + 1
    for number, (pk, message_id, prompt, cached, cost, cause, expired) in enumerate(rows, first):
        link = f"{address}{message_id}/?call={pk}" if message_id else ""
        point = Point(turn_label % {"number": number}, None, link, bool(expired) or (cause or "") not in HARMLESS)
        costs.append(point._replace(value=None if cost is None else float(cost)))
        shares.append(point._replace(value=None if cached is None or not prompt else cached / prompt))
    context = {
        "chat": chat,
        "comparison": comparison,
        "totals": totals_of(calls),
        "page": page,
        "cost_chart": cost_chart(costs),
        "share_chart": share_chart(shares),
        **_log_page(request, calls),
    }
    return render(request, "usage/chat.html", context)


@require_safe
def log(request: SignedInRequest) -> HttpResponse:
    return render(request, "usage/log.html", _log_page(request, _calls_of(request.user)))


@require_safe
def export(request: SignedInRequest, chat_id: int | None = None) -> HttpResponseBase:
    calls, name = _calls_of(request.user), "Longtale usage"
    if chat_id is not None:
        chat = access_chat(request.user, chat_id)
        calls, name = calls.filter(chat=chat), f"{chat.title or chat.character.name} usage"
    return attachment(as_csv(calls), f"{name}.csv", "text/csv; charset=utf-8")


def _calls_of(user: User) -> QuerySet[Call]:
    return Call.objects.filter(~sealed(), user=user)


def _log_page(request: SignedInRequest, calls: QuerySet[Call]) -> dict[str, object]:
    """Pages go by id, so the oldest is as quick as the newest."""
    before = request.GET.get("before", "")
    if before.isascii() and before.isdecimal() and len(before) < 18:
        calls = calls.filter(pk__lt=int(before))
    listed = calls.annotate(character_name=F("character__name"), cause=F("trace__cause"), expired=F("trace__expired"))
    rows = list(listed.order_by("-id")[: CALLS_PER_PAGE + 1])
    older = rows[-2].pk if len(rows) > CALLS_PER_PAGE else None
    return {"calls": rows[:CALLS_PER_PAGE], "older": older}
