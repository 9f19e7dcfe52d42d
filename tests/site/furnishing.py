"""Gives a running site something to show on every page. It runs on the site's data, through `Site.run`."""

from collections import defaultdict
from types import SimpleNamespace

from django.contrib.auth.tokens import default_token_generator
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.http import urlsafe_base64_encode

from chatapp.accounts.models import User
from chatapp.chats import tree
from chatapp.moving.tasks import start_import
from chatapp.preferences.models import SiteOverrides
from tests.moving.files import backup, zipped
from tests.site.addresses import Addresses, walk
from tests.support.belongings import MARK, give_everything
from tests.support.story_fixtures import Story
from tests.support.waiting import wait_for

UNBROKEN = "Llanfairpwllgwyngyllgogerychwyrndrobwllllantysiliogogogoch"


def furnish(user, provider_url):
    """Each route's addresses. The provider, which is in the test's process, must answer MARK first."""
    things = give_everything(user, SimpleNamespace(url=provider_url, script=lambda _text: None))
    for thing in (things.character, things.persona, things.preset, things.script, things.book, things.connection):
        type(thing).objects.filter(pk=thing.pk).update(name=UNBROKEN)

    story = Story(user, things.character)
    story.say(f"What of the moths, and the {MARK}?")
    story.say("Show me the timetable.")
    story.swipe()
    story.update(title=UNBROKEN)
    things.chat, things.message = story.chat, tree.leaf(story.chat)

    files = {"backup.zip": zipped(backup()), f"{UNBROKEN}.json": b"{"}
    things.job = start_import(user, [SimpleUploadedFile(*file) for file in files.items()])
    wait_for(lambda: things.job.refresh_from_db() or things.job.is_over, "the import")

    SiteOverrides.objects.create(overrides={"open_sign_up": True})
    things.user = member = User.objects.create_user(UNBROKEN[:30])
    addresses, found = Addresses(things), defaultdict(list)
    addresses.values["uidb64"] = urlsafe_base64_encode(str(member.pk).encode())
    for name, pattern in walk():
        resets = name == "accounts:reset"
        addresses.values["token"] = default_token_generator.make_token(member) if resets else things.invitation.token
        found[name].append(addresses.url(pattern))
    return found
