"""The shapes of a language model's replies, and reading one from its text."""

import re
from typing import Any, TypeVar

import msgspec

from neonsoul.core.vocabulary import Dimension, Provenance, Section, Stance, Subject

R = TypeVar("R", bound=msgspec.Struct)


class FoundSignal(msgspec.Struct):
    passage: int
    quote: str
    lesson: str
    subject: Subject
    dimension: Dimension
    provenance: Provenance
    instruction: int = 0
    recital: bool = False


class Extraction(msgspec.Struct):
    signals: list[FoundSignal]


class FoundGroup(msgspec.Struct):
    id: str
    text: str
    dimension: Dimension
    asserted_by: list[int]
    questioned_by: list[int] = []
    denied_by: list[int] = []
    unsure: list[int] = []
    source: int = 0
    widens: bool = False
    covered_by: int = 0

    def stances(self) -> dict[int, Stance]:
        lists = (self.asserted_by, self.questioned_by, self.denied_by)
        return {number: stance for stance, numbers in zip(Stance, lists, strict=True) for number in numbers}


class Groups(msgspec.Struct):
    principles: list[FoundGroup]


class Merges(msgspec.Struct):
    same: list[list[int]]


class FoundWording(msgspec.Struct):
    axiom: int
    detail: str
    notation: str
    section: Section


class FoundSummary(msgspec.Struct):
    axioms: list[int]
    text: str


class Composition(msgspec.Struct):
    wordings: list[FoundWording]
    essence: FoundSummary
    tensions: list[FoundSummary] = []


class FoundCover(msgspec.Struct):
    instruction: int
    rule: int


class Covers(msgspec.Struct):
    covered: list[FoundCover]


class GarbledError(Exception):
    """A reply is not the JSON that was asked for."""


class NoAnswerError(GarbledError):
    """A reply has none of what was asked for, as when the model refuses, or its JSON breaks off."""


def parse(text: str, shape: type[R]) -> R:
    """Read a reply, passing over any reasoning, fence or remark around its JSON."""
    text = re.sub(r"\A\s*<think>.*?</think>", "", text, flags=re.DOTALL)
    start, end = text.find("{"), text.rfind("}")
    if start < 0:
        raise NoAnswerError("it holds no JSON object")
    try:
        return msgspec.json.decode(text[start : end + 1] or text[start:], type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        if _breaks_off(text[start:]):
            raise NoAnswerError("it breaks off") from None
        if not any(name in text[start:] for name in shape.__struct_fields__):
            raise NoAnswerError("it has none of the fields asked for") from None
        raise GarbledError(str(error)) from None


def _breaks_off(text: str) -> bool:
    bare = re.sub(r'"(?:[^"\\]|\\.)*+(?:"|$)', "", text)
    return bare.count("{") > bare.count("}")


def schema_of(shape: type[msgspec.Struct]) -> dict[str, Any]:
    """The JSON schema with no references and no optional fields, which every provider accepts."""
    schema = msgspec.json.schema(shape)

    def expand(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return expand(schema["$defs"][node["$ref"].rsplit("/", 1)[1]])
        if "enum" in node:
            return {"type": "string", "enum": node["enum"]}
        if "items" in node:
            return {"type": "array", "items": expand(node["items"])}
        if "properties" in node:
            fields = {name: expand(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        return {"type": node["type"]}

    return expand(schema)
