import re

from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.characters.models import Character
from chatapp.chats import actions
from chatapp.chats.models import Chat
from chatapp.memories import actions as memories
from chatapp.memories import stores
from chatapp.personas.models import Persona
from chatapp.turns.planning import preview

EITHER = st.integers(0, 1)
OPENINGS = st.tuples(
    EITHER, EITHER, EITHER, st.sampled_from(["continue", "fresh", "unanswered", "imported"]), st.booleans()
)


@settings(max_examples=25)
@given(st.lists(OPENINGS, min_size=2, max_size=9))
def test_a_request_holds_its_own_storys_facts_and_no_others(db, alice, bob, connection, openings):
    with transaction.atomic():
        connection.shared = True
        connection.save()
        users = [alice, bob]
        characters = [Character.objects.create(owner=alice, name="Mara", shared=True) for _ in range(2)]
        personas = [[Persona.objects.create(owner=user, name="Sam") for _ in range(2)] for user in users]
        # What should happen, kept apart from the product's tables: each trio's story and its standing answer.
        current, stories, chats = {}, [], []
        for number, (who, persona, character, answer, pinned) in enumerate(openings):
            trio = users[who], personas[who][persona], characters[character]
            story, standing = current.get(trio, (None, None))
            if answer == "imported":
                store = stores.own_store(*trio)
                chats.append(Chat.objects.create(owner=trio[0], persona=trio[1], character=trio[2], store=store))
                stories.append(number)
            else:
                chats.append(actions.start_chat(trio[0], trio[2], persona=trio[1]))
                if answer != "unanswered":
                    memories.answer_history(chats[-1], continuing=answer == "continue")
                choice = standing or answer
                stories.append(story if story is not None and choice == "continue" else number)
                if story is None:
                    current[trio] = number, None
                elif choice != "unanswered":
                    current[trio] = stories[-1], choice
            memories.remember(chats[-1], f"Sam's parrot is called Polly{number}x.", pinned=pinned)

        for chat, story in zip(chats, stories, strict=True):
            request = preview(Chat.objects.get(pk=chat.pk), "What is my parrot called?").request
            sent = {int(number) for section in request.sections for number in re.findall(r"Polly(\d+)x", section.text)}
            own = {number for number, other in enumerate(stories) if other == story}
            assert {number for number in own if openings[number][-1] or len(own) == 1} <= sent <= own
        transaction.set_rollback(True)
