"""The trained parts that ship with the package, and the hub encoders that they sit on."""

from dataclasses import dataclass
from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights")

KINDS = ("noise", "agent", "user", "project", "order")
HEADS = {"kind": len(KINDS), "provenance": 3, "stance": 3, "statement": 2}


@dataclass(frozen=True)
class Part:
    name: str
    base: str
    prefix: str = ""

    @property
    def weights(self) -> Path:
        return WEIGHTS / f"{self.name}.safetensors"


READER = Part("reader", "intfloat/e5-small-v2", "query: ")  # English: the detector, the heads, and a first value vector
VALUES = Part("values", "sentence-transformers/all-mpnet-base-v2")  # English signals only: the main value vector
MULTILINGUAL = Part("multilingual", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")  # both jobs
RULES = Part("rules", MULTILINGUAL.base)  # instructions, in every language

VALUE_WIDTH = 384  # of a value vector
READER_SHARE = 0.2  # of the similarity between two English passages
CENTRES = WEIGHTS / "catalogue.safetensors"
