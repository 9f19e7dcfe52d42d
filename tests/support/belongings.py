"""One of everything that a person can own, each marked, for tests of who may reach what."""

from types import SimpleNamespace

from chatapp.accounts.models import Invitation
from chatapp.characters.actions import add_starters
from chatapp.characters.pictures import copy_picture
from chatapp.connections.actions import add_connection
from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from chatapp.memories.actions import remember
from chatapp.personas.models import Persona
from chatapp.presets.models import Preset, Script
from tests.support.story_fixtures import Story

MARK = "marzipan"


def give_everything(administrator, provider):
    user = administrator
    character = add_starters(user)[0]
    character.name, character.tags = MARK, [MARK]
    character.save()
    persona = Persona.objects.create(owner=user, name=MARK, is_default=True, picture=copy_picture(character.picture))
    preset = Preset.objects.create(owner=user, name=MARK)
    script = Script.objects.create(owner=user, name=MARK, find="nothing", places=["output"])
    connection = add_connection(user, provider="custom", base_url=provider.url, model=MARK, key=MARK)

    story = Story(user, character)
    story.update(title=MARK)
    entry = story.add_entry(MARK, MARK, title=MARK)
    entry.book.name = MARK
    entry.book.save()
    provider.script(MARK)
    message = story.say(MARK)
    assert message.text == MARK, message.error
    fact = remember(story.chat, MARK, source=message)
    job = Job.objects.create(owner=user, handler="chatapp.moving.tasks.import_uploads", label=MARK, status="done")
    run_due()

    return SimpleNamespace(
        user=user,
        character=character,
        persona=persona,
        preset=preset,
        script=script,
        connection=connection,
        chat=story.chat,
        message=message,
        call=user.calls.first(),
        story=story.chat.store,
        fact=fact,
        book=entry.book,
        entry=entry,
        job=job,
        invitation=Invitation.objects.create(invited_by=user, note=MARK, token=f"{MARK}-{user.pk}"),
    )
