"""What a reply must not show."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from memory.withholding import Withheld
from memory.wording import repeats_fence


class Leak(TypedDict):
    kind: Literal["secret", "delimiter", "fence"]
    fact: NotRequired[int]
    name: NotRequired[str]


def scan(reply: str, withheld: Withheld, *, delimiters: Sequence[str]) -> list[Leak]:
    leaks: list[Leak] = [
        {"kind": "secret", "fact": pk, "name": name} for pk, name in withheld.secrets_in(reply).items()
    ]
    if any(delimiter in reply.casefold() for delimiter in delimiters):
        leaks.append({"kind": "delimiter"})
    if repeats_fence(reply):
        leaks.append({"kind": "fence"})
    return leaks
