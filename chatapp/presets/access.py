from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.presets.models import Preset, Script
from chatapp.site.queries import CompiledOnce


def usable_presets(user: User) -> QuerySet[Preset]:
    return Preset.objects.filter(owner=user).order_by("-is_default", "name", "pk")


def access_preset(user: User, preset_id: int) -> Preset:
    return get_object_or_404(usable_presets(user), pk=preset_id)


def default_preset(user: User) -> Preset | None:
    return _default.first(user.pk)


def access_script(user: User, script_id: int) -> Script:
    return get_object_or_404(Script, owner=user, pk=script_id)


@CompiledOnce
def _default(user_id: int) -> QuerySet[Preset]:
    return Preset.objects.filter(owner=user_id, is_default=True).order_by("pk")[:1]
