"""The macros that only turn a scope and arguments into text. Returning None leaves one as it was written."""

import re
from collections.abc import Callable

from chatapp.macros import clock
from chatapp.macros.scope import Scope

Function = Callable[[Scope, list[str]], str | None]

_DICE = re.compile(r"(?:([0-9]{0,3})d)?([1-9][0-9]{0,8})([+-][0-9]{1,9})?", re.IGNORECASE)

# Macros that stand for an authored text, and its key in Scope.fields.
FIELDS = {
    name.lower(): key
    for key, *aliases in (
        ("description", "charDescription"),
        ("personality", "charPersonality"),
        ("scenario", "charScenario"),
        ("persona",),
        ("mesExamples", "mesExamplesRaw"),
        ("charPrompt",),
        ("charInstruction", "charJailbreak"),
        ("charDepthPrompt",),
        ("creatorNotes", "charCreatorNotes"),
        ("charVersion", "char_version"),
        ("model",),
    )
    for name in (key, *aliases)
}
# Any other stays as written if it has arguments, since cards use the likes of {{date of birth}} as blanks to fill in.
WITH_ARGUMENTS = {"newline", "space", "trim", "reverse", "random", "roll", "time", "datetimeformat", "outlet"}
SILENT = {"//", "comment", "noop", "banned"}


def items(arguments: list[str]) -> list[str]:
    """The list that random and pick choose from."""
    if len(arguments) == 1:
        return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", arguments[0])]
    return arguments or [""]


def _roll(scope: Scope, arguments: list[str]) -> str | None:
    dice = _DICE.fullmatch("".join(arguments).replace(" ", ""))
    if dice is None:
        return None
    throws = scope.rng.choices(range(1, int(dice[2]) + 1), k=int(dice[1] or 1))
    return str(sum(throws) + int(dice[3] or 0))


def _repeating(character: str) -> Function:
    return lambda scope, arguments: (
        character * (int(arguments[0]) if arguments and re.fullmatch("[0-9]{1,3}", arguments[0]) else 1)
    )


def _now(pattern: str) -> Function:
    return lambda scope, arguments: clock.formatted(scope.now, pattern)


STEADY: dict[str, Function] = {
    "char": lambda scope, arguments: scope.char,
    "group": lambda scope, arguments: scope.char,
    "charifnotgroup": lambda scope, arguments: scope.char,
    "user": lambda scope, arguments: scope.user,
    "notchar": lambda scope, arguments: scope.user,
    "newline": _repeating("\n"),
    "space": _repeating(" "),
    "trim": lambda scope, arguments: "::".join(arguments),
    "reverse": lambda scope, arguments: "::".join(arguments)[::-1],
}
VOLATILE: dict[str, Function] = {
    "random": lambda scope, arguments: scope.rng.choice(items(arguments)),
    "roll": _roll,
    "time": lambda scope, arguments: clock.time_in(scope.now, "".join(arguments)),
    "isotime": _now("HH:mm"),
    "date": _now("LL"),
    "isodate": _now("YYYY-MM-DD"),
    "weekday": _now("dddd"),
    "datetimeformat": lambda scope, arguments: clock.formatted(scope.now, "::".join(arguments)[:200] or "LLL"),
    "idle_duration": lambda scope, arguments: clock.in_words(scope.idle),
    "idleduration": lambda scope, arguments: clock.in_words(scope.idle),
    "lastmessage": lambda scope, arguments: scope.last_message,
    "lastchatmessage": lambda scope, arguments: scope.last_message,
    "lastusermessage": lambda scope, arguments: scope.last_user_message,
    "lastcharmessage": lambda scope, arguments: scope.last_char_message,
    "lastmessageid": lambda scope, arguments: "" if scope.last_message_id is None else str(scope.last_message_id),
    "input": lambda scope, arguments: scope.fields.get("input", ""),
    "outlet": lambda scope, arguments: scope.outlets.get("::".join(arguments), ""),
}
