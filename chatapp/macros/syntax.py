"""From text to a tree of macros. What is not well formed stays text."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

from chatapp.macros.bounds import check_depth, check_work

_ANGLE_NAME = r"<(?:user|bot|char)>"
_MAY_HAVE_MACROS = re.compile(_ANGLE_NAME, re.IGNORECASE)
_TOKEN = re.compile(rf"(\{{\{{(?!\{{)|\}}\}}|{_ANGLE_NAME})", re.IGNORECASE)
_NAME = re.compile(r"\s*(#?)(///?|/?[a-z_]\w*(?=[\s:]|$))(?:\s*::|\s*:|\s|)", re.IGNORECASE)
_ZONED_TIME = re.compile(r"\s*time_(UTC[+-]\d+)\s*", re.IGNORECASE)
_SHORTHAND = re.compile(r"\s*([.$])([^\W\d](?:[\w-]*\w)?)\s*(\+\+|--|\|\|=?|\?\?=?|[-+=!<>]=|[=<>]|$)")
_OPERATIONS = {
    "": "get",
    "=": "set",
    "+=": "add",
    "-=": "sub",
    "++": "inc",
    "--": "dec",
    "||": "or",
    "??": "default",
    "||=": "setor",
    "??=": "setdefault",
    "==": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
}


@dataclass(frozen=True, slots=True, eq=False)
class Macro:
    name: str  # In lower case.
    arguments: tuple["Nodes", ...]
    written: "Nodes"  # What to show instead if it means nothing.
    offset: int
    keeps_space: bool = False
    body: "Nodes | None" = None  # What stands between {{name}} and {{/name}}.


Nodes = tuple[str | Macro, ...]


def has_macros(text: str) -> bool:
    return "{{" in text or ("<" in text and _MAY_HAVE_MACROS.search(text) is not None)


@lru_cache(maxsize=2048)
def parse(text: str) -> Nodes:
    tokens = _TOKEN.split(text)
    check_work(len(tokens) // 4, 0)
    paired = _paired_braces(tokens)
    levels: list[list[str | Macro]] = [[]]
    offset = 0
    for index, token in enumerate(tokens):
        if index in paired and token == "{{":
            levels.append([])
            check_depth(len(levels))
        elif index in paired:
            inside = _with_blocks(levels.pop())
            levels[-1].append(_macro(inside, offset))
        elif index % 2 and token.startswith("<"):
            levels[-1].append(Macro("user" if token.lower() == "<user>" else "char", (), (token,), offset))
        elif token:
            levels[-1].append(token)
        offset += len(token)
    return _with_blocks(levels[0])


def _paired_braces(tokens: list[str]) -> set[int]:
    paired: set[int] = set()
    waiting: list[int] = []
    for index in range(1, len(tokens), 2):
        if tokens[index] == "{{":
            waiting.append(index)
        elif tokens[index] == "}}" and waiting:
            paired |= {waiting.pop(), index}
    return paired


def _macro(inside: Nodes, offset: int) -> Macro:
    written = ("{{", *inside, "}}")
    start = inside[0] if inside and isinstance(inside[0], str) else ""
    if zoned := _ZONED_TIME.fullmatch(start):
        return Macro("time", ((zoned[1],),), written, offset)
    if short := _SHORTHAND.match(start):
        name = _OPERATIONS[short[3]] + ("globalvar" if short[1] == "$" else "var")
        return Macro(name, ((short[2],), (start[short.end() :], *inside[1:])), written, offset)
    if named := _NAME.match(start):
        arguments = _arguments((start[named.end() :], *inside[1:]))
        return Macro(named[2].lower(), arguments, written, offset, keeps_space=bool(named[1]))
    return Macro("", (), written, offset)


def _arguments(nodes: Nodes) -> tuple[Nodes, ...]:
    if len(nodes) == 1 and not str(nodes[0]).strip():
        return ()
    arguments: list[list[str | Macro]] = [[]]
    for node in nodes:
        if isinstance(node, Macro):
            arguments[-1].append(node)
        else:
            first, *others = node.split("::")
            arguments[-1].append(first)
            arguments += [[other] for other in others]
    return tuple(map(tuple, arguments))


def _with_blocks(nodes: list[str | Macro]) -> Nodes:
    """Joins neighbouring texts, and folds all between {{name}} and {{/name}} into the opening macro."""
    folded: list[str | Macro] = []
    openers: defaultdict[str, list[tuple[int, Macro]]] = defaultdict(list)
    for is_text, group in groupby(nodes, lambda node: isinstance(node, str)):
        for node in ["".join(map(str, group))] if is_text else group:
            if isinstance(node, Macro):
                waiting = openers[node.name[1:]] if node.name.startswith("/") else []
                # An opener inside a block that has closed since can no longer be closed itself.
                while waiting and folded[waiting[-1][0] : waiting[-1][0] + 1] != [waiting[-1][1]]:
                    waiting.pop()
                if waiting:
                    index, opener = waiting.pop()
                    body = tuple(folded[index + 1 :])
                    folded[index:] = [replace(opener, body=body, written=(*opener.written, *body, *node.written))]
                    continue
                if _may_open_block(node):
                    openers[node.name].append((len(folded), node))
            folded.append(node)
    return tuple(folded)


def _may_open_block(macro: Macro) -> bool:
    return bool(macro.name) and len(macro.arguments) <= (0 if macro.name == "//" else 1)
