from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.presets.models import Preset, Script


def usable_presets(user: User) -> QuerySet[Preset]:
    return Preset.objects.filter(owner=user).order_by("-is_default", "name", "pk")


def access_preset(user: User, preset_id: int) -> Preset:
    return get_object_or_404(usable_presets(user), pk=preset_id)


def default_preset(user: User) -> Preset | None:
    return Preset.objects.filter(owner=user, is_default=True).first()


def access_script(user: User, script_id: int) -> Script:
    return get_object_or_404(Script, owner=user, pk=script_id)
