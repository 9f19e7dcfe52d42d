"""Expands macros, and notes which parts of the result could differ on another turn."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from random import Random
from typing import Literal, NamedTuple

from chatapp.macros import library
from chatapp.macros.bounds import check_depth, check_work
from chatapp.macros.scope import Scope
from chatapp.macros.syntax import Macro, Nodes, has_macros, parse
from chatapp.macros.variables import VARIABLE_MACROS, as_text, is_true

_PARAGRAPH_GAP = re.compile(r"(\n(?:[ \t\r]*\n)+)")
_BARE_CONDITION = re.compile(r"[.$]\w.*|\w+")

Variable = tuple[bool, str]  # Whether it is global, and its name.


class Piece(NamedTuple):
    text: str
    kind: Literal["text", "gap", "trim"] = "text"
    causes: tuple[str, ...] = ()  # The macros that make it volatile.


def expand(text: str, scope: Scope, *, original: str | None = None) -> str:
    """The text with its macros filled in. Raises MacroLimit if they run away."""
    if not has_macros(text):
        return text
    return joined(Expansion(scope, original=original).pieces_of(text))


def joined(pieces: Iterable[Piece]) -> str:
    parts: list[str] = []
    trimming = False
    for piece in pieces:
        if piece.kind == "trim":
            while parts and not parts[-1].rstrip("\r\n"):
                parts.pop()
            parts[-1:] = [part.rstrip("\r\n") for part in parts[-1:]]
            trimming = True
        elif text := piece.text.lstrip("\r\n") if trimming else piece.text:
            parts.append(text)
            trimming = False
    return "".join(parts)


class Expansion:
    """The expansion of one text. `fixed` holds the variables whose value here is the same on every turn."""

    def __init__(self, scope: Scope, *, original: str | None = None, fixed: set[Variable] | None = None) -> None:
        self.scope = scope
        self.original = original
        self.fixed = set() if fixed is None else fixed
        self.causes: list[str] = []
        self.open_texts = [""]
        self.depth = self.calls = self.characters = 0

    def pieces_of(self, text: str) -> list[Piece]:
        if text in self.open_texts:  # A description that names {{description}}.
            return []
        self.open_texts.append(text)
        pieces = self._pieces(parse(text))
        self.open_texts.pop()
        return pieces

    def _pieces(self, nodes: Nodes) -> list[Piece]:
        self.depth += 1
        check_depth(self.depth)
        pieces: list[Piece] = []
        for node in nodes:
            if isinstance(node, str):
                parts = _PARAGRAPH_GAP.split(node)
                pieces += [Piece(part, "gap" if index % 2 else "text") for index, part in enumerate(parts)]
            elif node.name == "trim" and node.body is None and not node.arguments:
                self._spend(1, 0)
                pieces.append(Piece("", "trim"))
            elif (authored := self._authored_text(node)) is not None:
                self._spend(1 + authored.count("\n\n") // 10, len(authored))
                pieces += self.pieces_of(authored)
            else:
                outer, self.causes = self.causes, []
                text = self._call(node)
                self._spend(1, len(text))
                pieces.append(Piece(text, causes=tuple(dict.fromkeys(self.causes))))
                self.causes = outer
        self.depth -= 1
        return pieces

    def text_of(self, nodes: Nodes) -> str:
        pieces = self._pieces(nodes)
        self.causes += [cause for piece in pieces for cause in piece.causes]
        return joined(pieces)

    def _spend(self, calls: int, characters: int) -> None:
        self.calls += calls
        self.characters += characters
        check_work(self.calls, self.characters)

    def _authored_text(self, macro: Macro) -> str | None:
        if macro.arguments or macro.body is not None:
            return None
        if macro.name in library.FIELDS:
            return self.scope.fields.get(library.FIELDS[macro.name], "")
        return self.original if macro.name == "original" else None

    def _call(self, macro: Macro) -> str:
        name = macro.name
        if name in library.SILENT:
            return ""
        if name == "if" and len(macro.arguments) + (macro.body is not None) >= 2:
            return self._conditional(macro)
        if name in VARIABLE_MACROS and macro.arguments:
            return self._variable(macro)
        if name == "pick":
            items = library.items(self._arguments(macro))
            self._spend(0, len(self.open_texts[-1]) // 100)
            return Random(ascii((self.scope.pick_seed, macro.offset, self.open_texts[-1]))).choice(items)
        function = library.STEADY.get(name) or library.VOLATILE.get(name)
        if function is None or (macro.arguments and name not in library.WITH_ARGUMENTS):
            return self.text_of(macro.written)
        result = function(self.scope, self._arguments(macro))
        if result is None:
            return self.text_of(macro.written)
        if name in library.VOLATILE:
            self.causes.append("{{" + name + "}}")
        return result

    def _arguments(self, macro: Macro) -> list[str]:
        # Padding is the author's layout, but what a nested macro such as {{space}} gives is meant.
        arguments = [self.text_of(_unpadded(argument)) for argument in macro.arguments]
        return arguments if macro.body is None else [*arguments, self._block(macro, macro.body)]

    def _block(self, macro: Macro, nodes: Nodes) -> str:
        text = self.text_of(nodes)
        return text if macro.keeps_space else textwrap.dedent(text).strip()

    def _conditional(self, macro: Macro) -> str:
        holds = self._holds(_unpadded(macro.arguments[0]))
        uncertain = bool(self.causes)
        body = macro.arguments[1] if macro.body is None else macro.body
        middle = next(
            (at for at, node in enumerate(body) if isinstance(node, Macro) and node.name == "else"), len(body)
        )
        text = self._block(macro, body[:middle] if holds else body[middle + 1 :])
        if uncertain and self.fixed:
            # Another turn may take the other branch, so nothing that either one writes can be relied on.
            written = set(self._written_by(body))
            self.fixed -= self.fixed if None in written else written
        return text

    def _holds(self, condition: Nodes) -> bool:
        first = condition[0] if isinstance(condition[0], str) else ""
        negated = first.startswith("!")
        if negated:
            first = first[1:].lstrip()
            condition = (first, *condition[1:])
        if not any(isinstance(node, Macro) for node in condition) and _BARE_CONDITION.fullmatch(first):
            # {{if description}} and {{if .name}} name a macro without its braces.
            named = parse("{{" + first + "}}")
            if isinstance(named[0], Macro) and any(
                named[0].name in table for table in (library.FIELDS, library.STEADY, library.VOLATILE, VARIABLE_MACROS)
            ):
                condition = named
        return is_true(self.text_of(condition)) != negated

    def _variable(self, macro: Macro) -> str:
        operation, is_global = VARIABLE_MACROS[macro.name]
        store = self.scope.global_variables if is_global else self.scope.variables
        name = self.text_of(macro.arguments[0]).strip()
        name_varies = bool(self.causes)
        values = [self.text_of(_unpadded(argument)) for argument in macro.arguments[1:]]
        value = "::".join(values) if macro.body is None else self._block(macro, macro.body)
        if operation.reads and (is_global, name) not in self.fixed:
            self.causes.append("{{" + f"get{'global' if is_global else ''}var::{name[:40]}" + "}}")
        result = operation.result(as_text(store.get(name)), value)
        if operation.writes:
            self._spend(0, len(name) + len(result or ""))
            if result is None:
                store.pop(name, None)
            else:
                store[name] = result
            if name_varies:
                self.fixed.clear()
            elif self.causes:
                self.fixed.discard((is_global, name))
            else:
                self.fixed.add((is_global, name))
        if operation.shows:
            return result or ""
        self.causes.clear()  # It shows nothing on any turn. The variable carries the volatility to its readers.
        return ""

    def _written_by(self, nodes: Nodes) -> Iterator[Variable | None]:
        """Every variable that these nodes could write. None stands for one whose name is computed."""
        waiting, seen = list(nodes), set()
        while waiting:
            node = waiting.pop()
            if isinstance(node, str):
                continue
            self._spend(0, 1)
            if (authored := self._authored_text(node)) is not None and authored not in seen:
                seen.add(authored)
                waiting += parse(authored)
            elif node.name in VARIABLE_MACROS and node.arguments and VARIABLE_MACROS[node.name][0].writes:
                name = node.arguments[0]
                is_plain = all(isinstance(part, str) for part in name)
                yield (VARIABLE_MACROS[node.name][1], "".join(map(str, name)).strip()) if is_plain else None
            elif node.name == "if" and node.arguments and isinstance(bare := node.arguments[0][0], str):
                waiting += parse("{{" + bare.strip().removeprefix("!").lstrip() + "}}")
            waiting += node.written


def _unpadded(nodes: Nodes) -> Nodes:
    parts = list(nodes)
    if isinstance(parts[0], str):
        parts[0] = parts[0].lstrip()
    if isinstance(parts[-1], str):
        parts[-1] = parts[-1].rstrip()
    return tuple(parts)
