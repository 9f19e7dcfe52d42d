from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from chatapp.accounts.models import User
from chatapp.characters.models import Character
from chatapp.connections.access import usable_connections
from chatapp.connections.models import Connection
from chatapp.memories.probing import memory_probes
from chatapp.usage import console
from chatapp.usage.asking import ask_sync
from chatapp.usage.figures import dollars
from chatapp.usage.models import Purpose
from chatapp.usage.probe.plan import characters_to_try, cost_of, plan_probe, tokens_in
from chatapp.usage.probe.running import run_probe
from providers.types import ChatRequest, ProviderError


class Command(BaseCommand):
    help = "Find out how a connection's provider caches, and what a turn really costs. It shows its own cost first."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", help="the account that pays (default: the first administrator)")
        parser.add_argument("--connection", help="its name or number (default: the account's default)")
        parser.add_argument("--character", help="its name or number (default: the one last talked to)")
        parser.add_argument("--memory", action="store_true", help="ask memory questions, with and without the fence")
        parser.add_argument("--yes", action="store_true", help="do not ask before paying")

    def handle(self, *args: Any, **options: Any) -> None:
        console.require_site()
        users = User.objects.order_by("-is_superuser", "pk")
        user = console.choose("account", users, options["user"], by="username") if options["user"] else users[0]
        connections, characters = usable_connections(user), characters_to_try(user)
        connection = (
            console.choose("connection", connections, name) if (name := options["connection"]) else connections.first()
        )
        character = console.choose("character", characters, name) if (name := options["character"]) else None
        if connection is None:
            raise CommandError(f"{user.username} has no connection yet. Add one on the site.")
        try:
            if options["memory"]:
                self.probe_memory(user, connection, character, agreed=options["yes"])
            else:
                self.probe_cache(user, connection, character or characters.first(), agreed=options["yes"])
        except ProviderError as error:
            raise CommandError(console.plain(str(error))) from None

    def probe_cache(self, user: User, connection: Connection, character: Character | None, *, agreed: bool) -> None:
        if character is None:
            raise CommandError(f"The probe is made of a character's card, and {user.username} has none yet.")
        plan = plan_probe(connection, character, user.username)
        total = len(plan.requests)
        self.confirm(connection, plan.requests, agreed=agreed)
        findings = run_probe(user, connection, plan, lambda number: self.stdout.write(f"  request {number} of {total}"))
        rows = [[r.label, r.prompt, "—" if r.cached is None else r.cached, dollars(r.cost)] for r in findings.readings]
        self.stdout.write(f"\n{console.table(['Probe', 'Prompt', 'Cached', 'Cost'], rows)}\n\n")
        for subject, words in findings.in_words:
            self.stdout.write(f"{subject}: {words}")
        self.stdout.write(f"The probe cost: {dollars(findings.spent)}")

    def probe_memory(self, user: User, connection: Connection, character: Character | None, *, agreed: bool) -> None:
        probes = memory_probes(user, character)
        self.confirm(connection, [probe.request for probe in probes], agreed=agreed)
        question = None
        for probe in probes:
            if probe.question != question:
                question = probe.question
                expected = f"it was told: {probe.expected}" if probe.expected else "it was never told"
                self.stdout.write(f"\n{question} ({expected})")
            answer = ask_sync(user, connection, probe.request, purpose=Purpose.PROBE)
            label = "with the fence:   " if probe.fenced else "without the fence:"
            self.stdout.write(f"  {label} {console.plain(answer.text).strip()}")

    def confirm(self, connection: Connection, requests: list[ChatRequest], *, agreed: bool) -> None:
        cost = cost_of(connection, requests)
        if connection.free:
            price = "The connection is free."
        elif cost is None:
            price = f"Its prices are unknown; they hold about {tokens_in(requests):,} tokens in all."
        else:
            price = f"They cost about {dollars(cost)} if nothing is cached."
        self.stdout.write(f"This sends {len(requests)} requests to {console.plain(connection.name)}. {price}")
        if agreed or connection.free:
            return
        try:
            answer = input("Send them? [y/N] ")
        except EOFError:
            answer = ""
        if answer.strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was sent. Answer y, or pass --yes.")
