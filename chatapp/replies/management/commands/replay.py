"""Plays a scenario through the same actions as the browser. The command line gives it a throwaway data folder."""

import secrets
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from uuid import uuid4

from asgiref.sync import async_to_sync, sync_to_async
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command

from chatapp.accounts.models import User
from chatapp.characters.actions import import_card
from chatapp.chats import actions, tree
from chatapp.chats.access import access_chat
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Message, Status
from chatapp.connections import calling
from chatapp.connections.actions import add_connection, save_connection
from chatapp.connections.models import Connection
from chatapp.jobs.queue import run_due
from chatapp.lore import meaning
from chatapp.memories import recall
from chatapp.memories.actions import remember
from chatapp.memories.extraction import extract_now
from chatapp.personas.models import Persona
from chatapp.preferences.models import SiteOverrides
from chatapp.preferences.resolve import check_overrides
from chatapp.replies import runner
from chatapp.replies.scenarios import Scenario, Turn, read_scenario
from chatapp.turns.setup import load_setup
from chatapp.usage.models import Call, Purpose
from providers import catalog
from providers.types import ProviderError

ROW = "{:>10}  {:>9}  {:>9}  {:>6}"


class Command(BaseCommand):
    help = "Play a scenario against a provider, in a throwaway data folder, and print each turn's cached tokens."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("scenario", type=Path, help="a JSON file with card, user_name and turns")
        parser.add_argument("--base-url", default="", help="the provider's address, if not the profile's usual one")
        parser.add_argument("--api-key", default="")
        parser.add_argument("--provider", default="custom", help="a profile's name, such as deepseek")
        parser.add_argument("--model", default="", help="needed if the provider lists more than one")
        parser.add_argument("--context", type=int, help="the context size in tokens")
        parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="override a setting")
        parser.add_argument(
            "--salt",
            nargs="?",
            const=secrets.token_hex(8),
            help="start the prompt with this text, or a random one, so that no earlier run warms the cache",
        )
        parser.add_argument("--extract", action="store_true", help="extract memories after the last turn")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            scenario = read_scenario(options["scenario"])
            overrides = check_overrides(dict(map(_name_and_value, options["set"])))
            call_command("migrate", interactive=False, verbosity=0)
            if User.objects.exists():
                raise CommandError("Replay needs a data folder of its own. Start it as `longtale replay`.")
            SiteOverrides.objects.create(overrides=overrides)
            chat = _start_chat(scenario, options["salt"])
            async_to_sync(self._play)(chat, _connect(chat.owner, options), scenario)
            if options["extract"]:
                extract_now(access_chat(chat.owner, chat.pk))
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        except (ValueError, OSError, Refused, ProviderError) as error:
            raise CommandError(str(error)) from None
        for call in Call.objects.exclude(purpose=Purpose.REPLY).order_by("pk"):
            self._print(call.purpose, [call])
        self._print("total", list(Call.objects.all()))

    async def _play(self, chat: Chat, connection: Connection, scenario: Scenario) -> None:
        if not connection.model:
            connection.model = await _only_model(connection)
            await sync_to_async(save_connection)(connection)
        await calling.refresh(connection)
        self.stdout.write(ROW.format("turn", "prompt", "cached", "share"))
        for number, turn in enumerate(scenario.turns, 1):
            reply = await sync_to_async(_send)(chat, turn)
            await (await runner.start(reply))
            await reply.arefresh_from_db()
            if reply.status == Status.FAILED:
                raise CommandError(f"Turn {number} failed: {reply.error}")
            self._print(str(number), [call async for call in Call.objects.filter(message=reply)])

    def _print(self, label: str, calls: list[Call]) -> None:
        prompt = sum(call.prompt or 0 for call in calls)
        known = [call.cached for call in calls if call.cached is not None]
        cached, share = (sum(known), f"{sum(known) / prompt:.1%}") if known and prompt else ("unknown", "")
        guessed = "~" if any(call.estimated for call in calls) else ""
        self.stdout.write(ROW.format(label, f"{guessed}{prompt}", cached, share))


def _name_and_value(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise CommandError(f"--set takes NAME=VALUE, not “{assignment}”.")
    return name.strip(), value.strip()


def _start_chat(scenario: Scenario, salt: str | None) -> Chat:
    user = User.objects.create_superuser("replay")
    Persona.objects.create(owner=user, name=scenario.user_name, is_default=True)
    with scenario.card.open("rb") as file:
        character = import_card(user, file)
    chat = actions.start_chat(user, character)
    if salt:
        chat.system_prompt = f"[{salt}]\n{character.system_prompt or '{{original}}'}"
        chat.save(update_fields=["system_prompt"])
    return chat


def _connect(user: User, options: dict[str, Any]) -> Connection:
    connection = add_connection(
        user,
        provider=options["provider"],
        base_url=options["base_url"],
        model=options["model"],
        key=options["api_key"],
        context=options["context"],
    )
    if not connection.base_url:
        raise CommandError("Give --base-url, or a --provider that has an address of its own.")
    connection.clean_fields(exclude=["model"])
    return connection


async def _only_model(connection: Connection) -> str:
    """Picking one of several would spend money on a guess."""
    async with calling.reach(connection) as endpoint:
        names = [model.id for model in await catalog.list_models(endpoint)]
    if len(names) != 1:
        raise CommandError(f"Choose a model with --model. The provider lists: {', '.join(names[:30]) or 'none'}.")
    return names[0]


def _send(chat: Chat, turn: Turn) -> Message:
    """Background work is finished first, as it would be while a person reads."""
    chat = access_chat(chat.owner, chat.pk)
    for fact in turn.remember or []:
        remember(chat, fact)
    run_due()
    setup = load_setup(chat)
    meaning.wait_until_ready(setup)
    recall.wait_until_ready(setup)
    last = tree.leaf(chat)
    reply = actions.send(chat, turn.user, send_id=uuid4(), follows=last.pk if last else None)
    assert reply is not None
    return reply
