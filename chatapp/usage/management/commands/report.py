from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.chats.models import Chat
from chatapp.prompt.kinds import Kind
from chatapp.usage import console
from chatapp.usage.figures import dollars, percent
from chatapp.usage.marks import BLOCK
from chatapp.usage.models import Call, Cause
from chatapp.usage.report import EXPIRED, Waste, report_on
from chatapp.usage.wording import Names


class Command(BaseCommand):
    help = "Compare adjacent turns, and print how often each section broke the cache and how many blocks it wasted."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", help="only this account's chats")
        parser.add_argument("--chat", help="only this chat, by its title or the number in its address")
        parser.add_argument("--days", type=int, help="only the last so many days")

    def handle(self, *args: Any, user: str | None, chat: str | None, days: int | None, **options: Any) -> None:
        console.require_site()
        calls, chats = Call.objects.all(), Chat.objects.all()
        if user:
            owner = console.choose("account", User.objects.all(), user, by="username")
            calls, chats = calls.filter(user=owner), chats.filter(owner=owner)
        if chat:
            calls = calls.filter(chat=console.choose("chat", chats, chat, by="title"))
        if days is not None:
            if not 1 <= days <= 36500:
                raise CommandError("--days takes a number from 1 to 36500.")
            calls = calls.filter(started__gte=timezone.now() - timedelta(days=days))

        report = report_on(calls)
        if not report.pairs:
            self.stdout.write("There are no two turns of one chat to compare yet. Is the cache inspector switched on?")
            return
        totals = report.totals
        self.stdout.write(
            f"{totals.calls:,} requests, {totals.prompt:,} prompt tokens, {percent(totals.hit_rate)} cached. "
            f"Cost {dollars(totals.cost)}; the cache saved {dollars(totals.saved if totals.priced else None)}.\n"
            f"Of {report.pairs:,} that followed another, {report.intact:,} began with the whole of it."
        )
        if report.wastes:
            names = Names(None, [(waste.kind, waste.source) for waste in report.wastes])
            rows = [
                [
                    *self.describe(waste, names),
                    waste.times,
                    percent(waste.times / report.pairs),
                    waste.blocks,
                    dollars(waste.cost),
                ]
                for waste in report.wastes
            ]
            head = ["Section", "Cause", "Breaks", "Of turns", "Blocks wasted", "Cost"]
            self.stdout.write(f"\n{console.table(head, rows, words=2)}\n\nA block is {BLOCK} tokens.")

    def describe(self, waste: Waste, names: Names) -> list[str]:
        section = names.of(waste.kind, waste.source) if waste.kind else "the whole prompt"
        if waste.kind == Kind.PRESET:
            section = f"the preset's prompt {waste.source[:40]}"
        return [section, "Cache expired" if waste.cause == EXPIRED else str(Cause(waste.cause).label)]
