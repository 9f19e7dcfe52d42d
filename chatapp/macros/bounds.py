"""How far one text may expand. Cards are untrusted, and a few doubling variables would fill any memory."""

from django.utils.translation import gettext as _

from chatapp.site.limits import MACRO_CALLS, MACRO_CHARACTERS, MACRO_DEPTH, TooLarge


class MacroLimit(TooLarge):
    """A text's macros go past a limit. The message is for the person chatting."""


def check_depth(depth: int) -> None:
    if depth > MACRO_DEPTH:
        raise MacroLimit(_("Macros are nested more than %(limit)d deep.") % {"limit": MACRO_DEPTH})


def check_work(calls: int, characters: int) -> None:
    if calls > MACRO_CALLS:
        raise MacroLimit(_("One text runs more than %(limit)d macros.") % {"limit": MACRO_CALLS})
    if characters > MACRO_CHARACTERS:
        raise MacroLimit(
            _("The macros of one text write more than %(limit)d characters.") % {"limit": MACRO_CHARACTERS}
        )
