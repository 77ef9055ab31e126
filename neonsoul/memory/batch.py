"""What one user said, and what the notes say of them, as sentences on their way through `ingest`."""

from collections.abc import Set
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from neonsoul.core.evidence import People
from neonsoul.core.sentences import sentences_in
from neonsoul.core.text import clip
from neonsoul.engines.observer import OWNER, Observed, Sentence
from neonsoul.memory.ledger import LedgerFile
from neonsoul.memory.user_notes import UserNote
from neonsoul.memory.values import CitedLine, Remarks, sentence_key
from neonsoul.sources.hand_written import with_stand_in

_CONTEXT = 200  # characters of what the agent had just said
_FRAME = 12  # sentences that were read before, and are shown again as what may frame the new ones
_NOTES = "notes on "  # before an occasion, to keep its notes apart from any words of the user that they quote


@dataclass
class Batch:
    file: LedgerFile
    conversations: dict[str, list[Sentence]] = field(default_factory=dict)  # by id, oldest first
    lines: dict[str, CitedLine] = field(default_factory=dict)  # of each sentence that is to be read, by its key
    remarks: list[Remarks] = field(default_factory=list)
    _names: dict[str, str] = field(default_factory=dict)  # what a sentence of a note calls the user, by its key
    _turns: dict[tuple[str, int, int], int] = field(default_factory=dict)

    def add(self, conversation: str, passage: CitedLine, before: str) -> None:
        """Each sentence once, cited where it was last said. `before` is what the agent had just said."""
        turn = self._turn_of(passage)
        for text in sentences_in(passage.quote):
            if (key := sentence_key(conversation, text)) not in self.lines:
                self.conversations.setdefault(conversation, []).append(
                    Sentence(key, text, clip(before, _CONTEXT), turn)
                )
                self.lines[key] = replace(passage, quote=text)
            elif passage.line and passage.time > self.lines[key].time:
                self.lines[key] = replace(passage, quote=text)

    def add_note(self, note: UserNote, people: People) -> None:
        turn = self._turn_of(note.line)
        for text in sentences_in(note.line.quote):
            if (key := sentence_key(note.occasion, text)) not in self.lines:
                sentence = Sentence(key, with_stand_in(text, people.owners, OWNER), turn=turn, place=note.place)
                self.conversations.setdefault(_NOTES + note.occasion, []).append(sentence)
                self.lines[key] = replace(note.line, quote=text)
                start = sentence.text.find(OWNER)
                names = (part for name in people.owners for part in (name, *name.split()[:1]))
                self._names[key] = next((name for name in names if start >= 0 and text.startswith(name, start)), "")

    def keep(self, keys: Set[str]) -> None:
        """Only these are to be read."""
        kept = {}
        for name, sentences in self.conversations.items():
            if new := [number for number, sentence in enumerate(sentences) if sentence.key in keys]:
                shown = sentences[max(new[0] - _FRAME, 0) : new[-1] + 1]
                kept[name] = [
                    s if s.key in keys else replace(s, seen=True) for s in shown if s.key in keys or not s.place
                ]
        self.conversations = kept
        self.lines = {key: line for key, line in self.lines.items() if key in keys}

    def take(self, conversation: str, answer: Observed) -> None:
        """A sentence that leans on the one before it is cited with that one, and says both."""
        sentences = self.conversations[conversation]
        before = {later.key: earlier for earlier, later in pairwise(sentences) if earlier.turn == later.turn}
        said = []
        for remark in answer.remarks:
            line = self.lines[remark.sentence]
            remark = replace(
                remark, statement=remark.statement.replace(OWNER, self._names.get(remark.sentence) or OWNER)
            )
            if not remark.leans:
                said.append((remark, line))
            elif (earlier := before.get(remark.sentence)) and earlier.key in self.lines:
                both = f"{self.lines[earlier.key].quote} {line.quote}"
                said.append((replace(remark, statement=f"“{both}”"), replace(line, quote=both)))
        self.remarks.append(Remarks(conversation, said, answer.summary, noted=bool(sentences[0].place)))

    def _turn_of(self, passage: CitedLine) -> int:
        return self._turns.setdefault((passage.file, passage.line, passage.time), len(self._turns))
