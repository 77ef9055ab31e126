"""What each user has said, sentence by sentence, from the index."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from neonsoul.core.sentences import sentences_in
from neonsoul.core.text import clip, digest, words
from neonsoul.engines.observer import Sentence
from neonsoul.memory.citation import Citation
from neonsoul.memory.recall.index import Index
from neonsoul.memory.users import Users, is_valid_id

_CONTEXT = 200  # characters
_QUERY = """
SELECT this.file, this.line, this.end_line, this.said, this.conversation, this.time, this.sender, this.kind, before.text
FROM passages AS this LEFT JOIN passages AS before
    ON before.id = this.id - 1 AND before.source = this.source
    AND before.kind = 'transcript' AND before.speaker = 'agent'
WHERE this.said != '' ORDER BY coalesce(this.time, 0), this.file, this.line, this.id
"""


def sentence_key(conversation: str, text: str) -> str:
    return digest(conversation, *words(text))


@dataclass
class Conversation:
    id: str
    sentences: dict[str, Sentence] = field(default_factory=dict)  # by key, in order
    citations: dict[str, Citation] = field(default_factory=dict)

    def add(self, said: Citation, before: str) -> None:
        """Each sentence of a passage, once. `before` is what the agent had just said."""
        for number, text in enumerate(sentences_in(said.quote)):
            if (key := sentence_key(self.id, text)) not in self.sentences:
                self.sentences[key] = Sentence(key, text, clip(before, _CONTEXT) * (number == 0))
                self.citations[key] = replace(said, quote=text)

    def only(self, keys: set[str]) -> "Conversation":
        return Conversation(self.id, {key: s for key, s in self.sentences.items() if key in keys}, self.citations)


def conversations_by_user(index: Index, users: Users, named: str | None) -> dict[str, list[Conversation]]:
    """Oldest first, and only the `named` user's if there is one. `users` learns whose each new conversation is.

    One whose turns carry no id is the named user's, unless the host does give that user's id, or else the default's.
    """
    rows = index.sql.execute(_QUERY).fetchall()
    claimant = named if named and all(row[6] != named for row in rows) else users.default
    found: dict[str, dict[str, Conversation]] = defaultdict(dict)
    for file, line, end_line, said, name, time, sender, kind, before in rows:
        if not sender and named in (None, claimant) and name not in users.conversations:
            users.conversations[name] = claimant if kind == "transcript" else users.default
        user = users.speaker(sender, name)
        if named in (None, user) and is_valid_id(user):
            conversation = found[user].setdefault(name, Conversation(name))
            conversation.add(Citation(file, line, end_line, said, time or 0), before or "")
    return {user: list(conversations.values()) for user, conversations in found.items()}
