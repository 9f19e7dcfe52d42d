"""JavaScript regular expressions, as cards and books carry them, translated for the `regex` package.

That package can stop a search on time, so always pass `timeout=`. It cannot stop a compilation, hence the limits here.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import regex
from django.utils.translation import gettext as _

MAX_LENGTH = 10_000
MAX_NESTING = 50
MAX_UNROLLED = 20_000  # Counted repeats are compiled as that many copies.

_LITERAL = re.compile(r"/(.+)/([a-z]*)", re.DOTALL)
_QUANTIFIER = re.compile(r"(?:[*+?]|\{([0-9]{1,9})(?:,[0-9]{0,9})?\})\??")
_GROUP_START = re.compile(r"\((?:\?(?:[:=!]|<[=!]|<(?P<name>[^\W\d]\w*)>))?")
_ESCAPE = re.compile(
    r"\\(?:u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|(?:u(?=[0-9a-fA-F]{4})|x(?=(?P<byte>[0-9a-fA-F]{2})))(?P<hex>(?(byte)..|....))"
    r"|c(?P<control>[a-zA-Z])|(?P<octal>[0-3][0-7]{0,2}|[4-7][0-7]?)|(?P<other>.))",
    re.DOTALL,
)
_UNICODE_ESCAPE = re.compile(r"\\u\{(?P<hex>10[0-9a-fA-F]{4}|0?[0-9a-fA-F]{1,5})\}|\\[pP]\{[\w=]+\}")
_REFERENCE = re.compile(r"\\(?:k<(\w+)>|([1-9][0-9]{0,3}))")

_WORD = "A-Za-z0-9_"
_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_LINE_END = r"\n\r\u2028\u2029"
_CLASSES = {"d": "[0-9]", "D": "[^0-9]", "w": f"[{_WORD}]", "W": f"[^{_WORD}]", "s": f"[{_SPACE}]", "S": f"[^{_SPACE}]"}
_CONTROLS = {"t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r", "b": "\b"}


class BadPattern(ValueError):
    """Not a JavaScript pattern, or one too large to compile."""


@dataclass(frozen=True, slots=True)
class Pattern:
    compiled: regex.Pattern[str]
    replaces_all: bool  # The `g` flag.


def split_literal(text: str) -> tuple[str, str] | None:
    """The source and flags of `/source/flags`, or None if the text is not written that way."""
    found = _LITERAL.fullmatch(text)
    if found and set(found[2]) <= set("gimsuy") and len(set(found[2])) == len(found[2]):
        return found[1], found[2]
    return None


@lru_cache(maxsize=4096)
def compile_pattern(source: str, flags: str = "") -> Pattern:
    translated = _translate(source, flags).text
    # Version 1 nests sets, which `[\\W\\d]` needs. Its full case folding (ß as ss) is not JavaScript's.
    prefix = "(?V1)(?i-f)" if "i" in flags else "(?V1)"
    anchor = r"\G" if "y" in flags else ""
    try:
        return Pattern(regex.compile(f"{prefix}{anchor}(?:{translated})", cache_pattern=False), "g" in flags)
    except (regex.error, OverflowError) as error:
        raise BadPattern(getattr(error, "msg", str(error))) from None


def required_texts(source: str, flags: str = "") -> tuple[str, ...]:
    """Texts of which every match holds at least one, letter case aside. Empty if the pattern has no such texts."""
    return _translate(source, flags).required


@dataclass(frozen=True, slots=True)
class _Part:
    text: str
    size: int = 1
    required: tuple[str, ...] = ()
    char: str = ""  # Set if it matches just this character.
    repeatable: bool = True


def _char(char: str) -> _Part:
    return _Part(char if char.isalnum() else f"\\U{ord(char):08x}", required=(char,), char=char)


def _translate(source: str, flags: str) -> _Part:
    if len(source) > MAX_LENGTH:
        raise BadPattern(_("longer than %(limit)s characters") % {"limit": f"{MAX_LENGTH:,}"})
    reader = _Reader(source, flags)
    part = reader.alternatives(nesting=0)
    if reader.offset < len(source):
        raise BadPattern(_("unmatched )"))
    if part.size > MAX_UNROLLED:
        raise BadPattern(_("its repeat counts are too large"))
    return part


class _Reader:
    def __init__(self, source: str, flags: str) -> None:
        self.source, self.flags, self.offset = source, flags, 0
        bare = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]?", "_", source, flags=re.DOTALL)
        groups = [found for found in _GROUP_START.finditer(bare) if found[0] == "(" or found["name"]]
        self.group_count = len(groups)
        self.has_names = any(found["name"] for found in groups)

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.offset)
        self.offset += len(text) * found
        return found

    def read(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.source, self.offset):
            self.offset = found.end()
        return found

    def next_char(self) -> str:
        if self.offset == len(self.source):
            raise BadPattern(_("it ends too early"))
        self.offset += 1
        return self.source[self.offset - 1]

    def alternatives(self, nesting: int) -> _Part:
        if nesting > MAX_NESTING:
            raise BadPattern(_("its groups are nested too deeply"))
        branches = [self.sequence(nesting)]
        while self.take("|"):
            branches.append(self.sequence(nesting))
        required = tuple(text for branch in branches for text in branch.required)
        return _Part(
            "|".join(branch.text for branch in branches),
            sum(branch.size for branch in branches),
            required if all(branch.required for branch in branches) else (),
        )

    def sequence(self, nesting: int) -> _Part:
        parts: list[_Part] = []
        choices: list[tuple[str, ...]] = []
        run = ""
        while self.offset < len(self.source) and self.source[self.offset] not in "|)":
            parts.append(part := self.repeated(self.atom(nesting)))
            if part.char:
                run += part.char
            else:
                choices += [(run,), part.required]
                run = ""
        best = max([*choices, (run,)], key=lambda texts: min(map(len, texts), default=0))
        return _Part("".join(part.text for part in parts), sum(part.size for part in parts), best if all(best) else ())

    def repeated(self, part: _Part) -> _Part:
        if not (quantifier := self.read(_QUANTIFIER)):
            return part
        if not part.repeatable:
            raise BadPattern(_("nothing to repeat"))
        least = int(quantifier[1] or quantifier[0][0] == "+")
        return _Part(part.text + quantifier[0], part.size * (least + 1), part.required if least else ())

    def atom(self, nesting: int) -> _Part:
        if self.read(_QUANTIFIER):
            raise BadPattern(_("nothing to repeat"))
        if start := self.read(_GROUP_START):
            inner = self.alternatives(nesting + 1)
            if not self.take(")"):
                raise BadPattern(_("unmatched ("))
            return _Part(f"{start[0]}{inner.text})", inner.size + 1, () if "!" in start[0] else inner.required)
        if self.take("["):
            return self.char_class()
        if self.take("."):
            return _Part("(?s:.)" if "s" in self.flags else f"[^{_LINE_END}]")
        if self.take("^"):
            return _Part(f"(?<![^{_LINE_END}])" if "m" in self.flags else r"\A", repeatable=False)
        if self.take("$"):
            return _Part(f"(?![^{_LINE_END}])" if "m" in self.flags else r"\Z", repeatable=False)
        if self.take(r"\b"):
            return _Part(r"(?a:\b)", repeatable=False)
        if self.take(r"\B"):
            return _Part(r"(?a:\B)", repeatable=False)
        reference = _REFERENCE.match(self.source, self.offset)
        if reference and (self.has_names if reference[1] else int(reference[2]) <= self.group_count):
            self.offset = reference.end()
            group = reference[1] or reference[2]
            # A group that took no part in the match counts as empty.
            return _Part(f"(?({group})\\g<{group}>)")
        return self.single()

    def single(self) -> _Part:
        """A character or a named class of them, read the same inside and outside brackets."""
        if "u" in self.flags and (found := self.read(_UNICODE_ESCAPE)):
            return _char(chr(int(found["hex"], 16))) if found["hex"] else _Part(found[0])
        if not (escape := self.read(_ESCAPE)):
            if self.take("\\"):
                raise BadPattern(_("it ends with a backslash"))
            return _char(self.next_char())
        if escape["high"]:
            return _char(bytes.fromhex(escape["high"] + escape["low"]).decode("utf-16-be"))
        if escape["hex"]:
            return _char(chr(int(escape["hex"], 16)))
        if escape["control"]:
            return _char(chr(ord(escape["control"]) % 32))
        if escape["octal"]:
            return _char(chr(int(escape["octal"], 8)))
        letter = escape["other"]
        return _Part(_CLASSES[letter]) if letter in _CLASSES else _char(_CONTROLS.get(letter, letter))

    def char_class(self) -> _Part:
        negated = self.take("^")
        members = ""
        while not self.take("]"):
            low = self.single()
            members += low.text
            if not self.source.startswith("-]", self.offset) and self.take("-"):
                high = self.single()
                members += ("-" if low.char and high.char else r"\-") + high.text
        if not members:
            return _Part("(?s:.)" if negated else "(?:(?!))")
        return _Part(f"[{'^' * negated}{members}]")
