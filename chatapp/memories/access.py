from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.memories.models import Story
from memory.models import Fact


def access_story(user: User, story_id: int) -> Story:
    # By `id`, since the primary key is a link, which Django does not check for range.
    return get_object_or_404(Story.objects.select_related("character", "persona"), id=story_id, owner=user)


def access_fact(user: User, fact_id: int) -> Fact:
    return get_object_or_404(Fact.objects.exclude(text=""), pk=fact_id, store__owner=user)
