"""Turns the window's messages, and the references that they hold, into the text that is sent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from chatapp.chats.models import Checkpoint, Speaker
from chatapp.macros.scope import Scope
from chatapp.memories import notes as memory_notes
from chatapp.prompt.assembler import Passage, size_of, size_of_notes
from chatapp.prompt.kinds import Kind
from chatapp.prompt.notes import AGAIN, Note, NoteKind, disarm
from chatapp.prompt.values import Piece, PromptList
from chatapp.turns.history import History, Line
from chatapp.turns.residency import TurnLore
from chatapp.turns.scopes import scratch
from chatapp.turns.setup import Setup
from chatapp.turns.tool_rounds import ToolRound, results_text
from providers.types import Section, Thinking

OPENER_DEPTH = -1
LABELS: dict[str, str] = {Speaker.NARRATOR: "[Narrator] ", Speaker.OUT_OF_CHARACTER: "[Out of character] "}

NoteKey = tuple[NoteKind, int]


@dataclass(slots=True)
class Ledger:
    """The window under one checkpoint."""

    setup: Setup
    lore: TurnLore
    scope: Scope
    wording: PromptList
    history: History
    opener: list[Piece] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    noted: dict[NoteKey, Note] = field(default_factory=dict)
    depths: dict[NoteKey, int] = field(default_factory=dict)  # Of each note's last copy.
    _memories: dict[Note, str] = field(default_factory=dict)

    def read(self, checkpoint: Checkpoint, *, answering: Line | None) -> None:
        """`answering` is the reply in progress, if it already has text or tool rounds."""
        lines = [line for line in self.history.lines if line.depth >= checkpoint.first_depth]
        lines += [answering] if answering else []
        if not self.setup.settings.agentic:
            # A model without tools may refuse a request that holds their calls.
            plain = (line._replace(tool_rounds=[]) if line.tool_rounds else line for line in lines)
            lines = [line for line in plain if line.is_sent]
        # A turn without text counts only once something has answered it.
        self.lines = [
            line
            for line, following in zip(lines, [*lines[1:], None], strict=False)
            if line.speaker != Speaker.NUDGE or following is None or following.is_reply
        ]
        opener = _notes(checkpoint.opener)
        frozen = {
            line.pk: _notes(line.notes)
            for line in self.lines
            if line.notes and line.depth >= checkpoint.notes_from_depth
        }
        rounds = {
            line.pk: [ToolRound.from_json(each) for each in line.tool_rounds] for line in self.lines if line.tool_rounds
        }
        found = [note for each in rounds.values() for tool_round in each for note in tool_round.notes]
        self._load([*opener, *(note for notes in frozen.values() for note in notes), *found])

        self.opener = self._pieces(opener, None)
        for distance, line in zip(reversed(range(len(self.lines))), self.lines, strict=True):
            notes = self._pieces(frozen[line.pk], line) if line.pk in frozen else []
            if line.is_reply:
                sections = self._reply(line, distance, rounds.get(line.pk, []))
            else:
                sections = [self._message(line, distance)]
            self.passages.append(Passage(line.depth, sections, notes))

    def add(self, notes: Sequence[Note]) -> None:
        """Freeze notes into the last message."""
        self._load(notes)
        self.passages[-1].notes += self._pieces(notes, self.lines[-1])

    def tokens_since(self, key: NoteKey) -> int | None:
        if key not in self.depths:
            return None
        later = (passage for passage in self.passages if passage.depth >= self.depths[key])
        return sum(size_of(passage.sections) + size_of_notes(passage.notes) for passage in later)

    def _load(self, notes: Iterable[Note]) -> None:
        if wanted := [note for note in notes if note.kind is not NoteKind.LORE]:
            self._memories |= memory_notes.texts(self.setup, wanted)

    def _pieces(self, notes: Iterable[Note], line: Line | None) -> list[Piece]:
        pieces = []
        for note in notes:
            # Undoing a deletion can bring back a copy of something that has arrived again since.
            repeated = note.kind is NoteKind.LORE and note.key in self.noted and note.why != AGAIN
            if not repeated and (text := self._text(note, line)):
                self._count(note, line)
                if note.kind is not NoteKind.LORE or not self.lore.as_authored:
                    pieces.append(Piece(Kind(note.kind), text, str(note.id)))
        return pieces

    def _count(self, note: Note, line: Line | None) -> None:
        self.noted[note.key] = note
        self.depths[note.key] = line.depth if line else OPENER_DEPTH

    def _text(self, note: Note, line: Line | None, *, searched: bool = False) -> str:
        """Empty for a note that may no longer be sent."""
        if note.kind is not NoteKind.LORE:
            return self._memories.get(note, "")
        if note.id in self.history.released and self.history.released[note.id] >= (line.depth if line else 0):
            return ""
        return self.lore.frozen_text(note.id, line, searched=searched)

    def _message(self, line: Line, distance: int) -> Section:
        if line.speaker == Speaker.NUDGE:
            return self._section(line, self.wording.go_on_line, distance)
        return self._section(line, LABELS.get(line.speaker, "") + self._scripted(line, line.text, distance), distance)

    def _reply(self, line: Line, distance: int, rounds: Sequence[ToolRound]) -> list[Section]:
        sections, start, thought = [], 0, 0
        # Each pause ends one assistant message: a tool round, or a point where the user asked for more.
        pauses: list[tuple[int, int, ToolRound | None]] = [(each.at, each.at, each) for each in rounds]
        pauses += [(end, resumed, None) for end, resumed in line.seams]
        for end, resumed, tool_round in sorted(pauses, key=lambda pause: (pause[0], pause[2] is None)):
            text = self._scripted(line, line.text[start:end], distance)
            if tool_round:
                thinking = Thinking(line.thinking[thought : tool_round.thinking_at], tool_round.opaque_thinking)
                sections += self._round(line, text, thinking, tool_round)
                thought = tool_round.thinking_at
            elif text:
                sections.append(self._section(line, text, distance))
                sections.append(Section("user", disarm(self.wording.continue_line), Kind.NUDGE, str(line.pk)))
            start = resumed
        if rest := line.text[start:]:
            sections.append(
                self._section(line, self._scripted(line, rest, distance), distance, line.thinking[thought:])
            )
        return sections

    def _round(self, line: Line, text: str, thinking: Thinking, tool_round: ToolRound) -> list[Section]:
        calls = tuple(search.call for search in tool_round.searches)
        sections = [
            Section("assistant", disarm(text), Kind.TOOL_CALL, str(line.pk), tool_calls=calls, thinking=thinking)
        ]
        for search in tool_round.searches:
            found = []
            for note in search.notes:
                if not (found_text := self._text(note, line, searched=True)):
                    continue
                if note.why == "resident":
                    found_text = self.lore.pointer_to(note.id) if note.kind is NoteKind.LORE else ""
                else:
                    self._count(note, line)
                found.append(found_text)
            result = disarm(results_text(found, last=tool_round.last))
            sections.append(Section("tool", result, Kind.TOOL_RESULT, str(line.pk), tool_call_id=search.call.id))
        return sections

    def _section(self, line: Line, text: str, distance: int, thinking: str = "") -> Section:
        return Section(
            "assistant" if line.is_reply else "user",
            disarm(text) or "…",
            Kind.MESSAGE,
            str(line.pk),
            stable=distance >= self.setup.scripts.unstable_depth,
            thinking=Thinking(thinking) if thinking else None,
        )

    def _scripted(self, line: Line, text: str, distance: int) -> str:
        if not self.setup.scripts:
            return text
        return self.setup.scripts.apply(
            text,
            place="output" if line.is_reply else "input",
            stage="prompt",
            scope=scratch(self.scope),
            depth=distance,
        )


def _notes(references: Iterable[dict[str, object]]) -> list[Note]:
    return [Note.from_json(reference) for reference in references]
