"""Asking a language model which instructions the hand-written files say already."""

from collections.abc import Sequence

from neonsoul.core.evidence import Passage, Principle
from neonsoul.core.markup import plain
from neonsoul.engines.llm.asker import Asker
from neonsoul.engines.llm.batches import shortlist
from neonsoul.engines.llm.replies import Covers
from neonsoul.engines.llm.requests import Request


def rules_shown(written: Sequence[Passage], instructions: Sequence[str], size: int) -> list[Passage]:
    """As many of the written rules as a request holds, with those that share most words with the instructions."""
    if not instructions:
        return []
    return [written[index] for index in shortlist([passage.text for passage in written], instructions, 2 * size)]


def rule_texts(shown: Sequence[Passage]) -> list[str]:
    return [plain(f"{passage.setting.lead[-60:]} {passage.text}") for passage in shown]


def file_of(number: int, shown: Sequence[Passage]) -> str:
    return shown[number - 1].place.file if 1 <= number <= len(shown) else ""


def covering(asker: Asker, instructions: Sequence[Principle], written: Sequence[Passage], size: int) -> dict[str, str]:
    batches = [instructions[start : start + size] for start in range(0, len(instructions), size)]
    texts = [[principle.text for principle in batch] for batch in batches]
    shown = [rules_shown(written, each, size) for each in texts]
    requests = [
        Request.build("cover", Covers, instructions=each, written=rule_texts(rules))
        for each, rules in zip(texts, shown, strict=True)
    ]
    replies = asker.replies("Comparing with the hand-written files", requests)
    return {
        batch[found.instruction - 1].key: file_of(found.rule, rules)
        for batch, rules, reply in zip(batches, shown, replies, strict=True)
        for found in reply.covered
        if 1 <= found.instruction <= len(batch)
    }
