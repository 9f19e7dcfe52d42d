"""How cards and personas are shown on their own pages."""

from django import template
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from chatapp.characters.listing import blurb_of
from chatapp.characters.models import Character
from chatapp.personas.models import Persona
from chatapp.reading import markup
from providers.tokens import count_tokens

register = template.Library()


@register.simple_tag(takes_context=True)
def card_text(context: template.Context, text: str) -> SafeString:
    return markup.render(text, remote_images=context["remote_images"])


@register.simple_tag
def card_parts(character: Character) -> list[tuple[str, str, int]]:
    """The texts that reach the model, each with its label and tokens."""
    parts = [
        (_("Description"), character.description),
        (_("Personality"), character.personality),
        (_("Scenario"), character.scenario),
        *((_("Greeting %(number)d") % {"number": at}, text) for at, text in enumerate(character.greetings, 1)),
        (_("Example dialogue"), character.examples),
        (_("System prompt"), character.system_prompt),
        (_("Instructions after the history"), character.post_history_instructions),
        (_("Note near the end"), character.depth_prompt),
    ]
    return [(label, text.strip(), count_tokens(text)) for label, text in parts if text.strip()]


@register.filter
def persona_blurb(persona: Persona) -> str:
    return blurb_of(persona.description.replace("{{user}}", persona.name), "…")
