"""Changes to personas."""

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.characters.errors import BadFile
from chatapp.characters.pictures import new_picture
from chatapp.personas.files import ParsedPersona
from chatapp.personas.models import Persona
from lorebook.access import own_books
from lorebook.models import Book


def save_persona(persona: Persona, picture: bytes | None = None) -> None:
    with new_picture(persona, picture):
        if persona.is_default:
            persona.owner.personas.exclude(pk=persona.pk).update(is_default=False)
        persona.save()


def import_persona(
    user: User, parsed: ParsedPersona, *, picture: bytes | None = None, book: Book | None = None
) -> tuple[Persona, bool]:
    """The persona, and whether it is new. A repeat supplies a picture or book that it lacked. Adds to the remarks."""
    known = user.personas.filter(fingerprint=parsed.fields["fingerprint"]).first()
    persona = known or Persona(owner=user, **parsed.fields)
    if known is None and parsed.is_default:
        # A default that the user has written here is not pushed aside.
        persona.is_default = not user.personas.filter(is_default=True).exclude(description="").exists()
    if book is None and parsed.book_name and not (book := own_books(user).filter(name=parsed.book_name).last()):
        words = _("%(name)s uses the lorebook “%(book)s”, which is not here. Import it and attach it.")
        parsed.remarks.append(words % {"name": parsed.name, "book": parsed.book_name})
    try:
        save_persona(persona, None if persona.picture else picture)
    except BadFile as error:
        parsed.remarks.append(f"{parsed.name}: {error}")
        save_persona(persona)
    if book is not None and not persona.books.exists():
        persona.books.add(book)
    return persona, known is None
