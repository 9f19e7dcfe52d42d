"""Makes this release's sample backup: `uv run python -m tests.backups.make_sample`.

Run it once for each release, after its last migration, and commit the file. Never change an earlier release's.
The secrets in it belong to the throwaway site that it is made from.
"""

import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.server import Site

SAMPLES = Path(__file__).with_name("samples")
PASSWORD, KEY = "alice-password", "sk-sample-key"
LAST_LINE = "Is the heron still on the weir? 苍鹭还在吗？🪶"

FILL = """
import io
from PIL import Image
from chatapp.characters.models import Character
from chatapp.characters.pictures import store_picture
from chatapp.chats import actions
from chatapp.connections.actions import add_connection
from chatapp.jobs.models import Job
from chatapp.memories.actions import remember
from chatapp.personas.models import Persona
from chatapp.preferences.models import SiteOverrides
from chatapp.presets.models import Preset, Script
from memory.models import Summary, Vector
from tests.support.provider import ScriptedProvider, Think
from tests.support.story_fixtures import Story

def picture(colour):
    Image.new("RGB", (24, 32), colour).save(file := io.BytesIO(), "PNG")
    return store_picture(file.getvalue())

alice = User.objects.create_superuser("alice", password=password, time_zone="Asia/Shanghai")
alice.overrides = {"monthly_limit": 12.5}
alice.save()
User.objects.create_user("bob")
SiteOverrides.objects.create(overrides={"night_hour": 4})
Persona.objects.create(owner=alice, name="Wren", description="A scribe.", is_default=True, picture=picture("teal"))
Preset.objects.create(owner=alice, name="Warm", is_default=True, sampling={"temperature": 0.9})
Script.objects.create(owner=alice, name="Dashes", find="--", places=["output"])
character = Character.objects.create(
    owner=alice, name="Maren", description="A guide.", greetings=["Well met.", "你好。"], picture=picture("peru")
)
with ScriptedProvider() as provider:
    connection = add_connection(alice, provider="custom", base_url=provider.url, model="scripted", key=key)
    connection.chosen_prices = {"input": "1", "cached": "0.1", "output": "2"}
    connection.shared, connection.member_monthly_limit = True, "2.50"
    connection.save()
    story = Story(alice, character)
    story.add_entry("mule", "Old Patience is a grey mule.", title="Old Patience")
    gone = story.add_entry("mule", "This entry has the highest id, and is deleted.")
    provider.script(Think("She would be curt."), "*She nods.* It is.")
    story.say("Is that your mule?")
    gone.delete()
    story.swipe()
    remember(story.chat, "Wren is afraid of wolves.", source=story.path[1])
    story.say("This line is deleted.")
    actions.delete(story.path[-2])
    story.say("This line is left on a branch.")
    story.branch(story.path[-2], last_line)
store = story.chat.store
Summary.objects.create(store=store, chat_id=story.chat_id, message_id=story.last.pk, depth=6, text="They set out.")
Vector.objects.create(kind="fact", holder_id=store.pk, document_id=0, model="m", text_hash="0", data=bytes(range(256)))
# Wherever the sample is restored, nothing in it may call the port that was the provider's here.
Job.objects.all().delete()
connection.base_url = "https://provider.invalid/v1"
connection.set_key(key)
connection.save()
"""


def fill(site):
    """A little of everything, on a migrated site without accounts."""
    site.run(FILL, password=PASSWORD, key=KEY, last_line=LAST_LINE)


def main():
    target = SAMPLES / f"longtale-{version('longtale')}.zip"
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "data")
        site.command("prepare").check_returncode()
        fill(site)
        site.command("backup", target).check_returncode()
    print(f"Wrote {target}, {target.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
