"""Finding characters among thousands."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from chatapp.accounts.models import User
from chatapp.characters.access import usable_characters
from chatapp.characters.listing import folded, tag_line
from chatapp.characters.models import Character, CharacterChoices
from chatapp.chats.models import Chat

ORDERS = {"recent": _("Recent"), "name": _("By name"), "newest": _("Newest")}
MOST_TERMS = 10


def find_characters(user: User, *, search: str, tags: Sequence[str], favourites: bool) -> QuerySet[Character]:
    """Every word must be in the name, creator, blurb or tags, and every tag must be on the card."""
    terms = [*folded(search).split()[:MOST_TERMS], *map(tag_line, tags[:MOST_TERMS])]
    found = usable_characters(user).filter(*(Q(search_text__contains=term.replace("\0", "")) for term in terms))
    return found.filter(_is_favourite(user)) if favourites else found


def in_order(user: User, characters: QuerySet[Character], order: str) -> QuerySet[Character]:
    shown = characters.only("name", "picture", "blurb", "owner", "shared").annotate(favourite=_is_favourite(user))
    if order == "name":
        return shown.order_by("search_text", "pk")  # It begins with the name, in one letter case.
    if order == "newest":
        return shown.order_by("-created", "-pk")
    # With the owner in the WHERE clause, SQLite would walk all of the user's chats for each character.
    chats = Chat.objects.filter(character=OuterRef("pk")).values("character")
    last_used = Coalesce(Subquery(chats.annotate(last=Max("updated", filter=Q(owner=user))).values("last")), "created")
    return shown.order_by(last_used.desc(), "-pk")


def tags_among(characters: QuerySet[Character]) -> list[tuple[str, int]]:
    """Each tag in its commonest spelling, with its count, commonest first."""
    spellings = Counter(tag for tags in characters.values_list("tags", flat=True) for tag in tags)
    counts: Counter[str] = Counter()
    shown: dict[str, str] = {}
    for tag, count in spellings.most_common():
        counts[shown.setdefault(folded(tag), tag)] += count
    return counts.most_common()


def _is_favourite(user: User) -> Exists:
    return Exists(CharacterChoices.objects.filter(user=user, character=OuterRef("pk"), favourite=True))
