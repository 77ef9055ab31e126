"""The trained parts that ship with the package, and the hub encoders that they sit on."""

import os
from dataclasses import dataclass
from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights")
MODELS_VARIABLE = "NEON_SOUL_MODELS_DIR"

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

    @property
    def location(self) -> str:
        """The base model's folder, if the user keeps models in one, else its name on the hub."""
        folder = os.environ.get(MODELS_VARIABLE)
        return str(Path(folder).expanduser() / self.base.split("/")[1]) if folder else self.base


READER = Part("reader", "intfloat/e5-small-v2", "query: ")  # English: the detector, the heads, and a first value vector
VALUES = Part("values", "sentence-transformers/all-mpnet-base-v2")  # English signals only: the main value vector
MULTILINGUAL = Part("multilingual", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")  # both jobs

READER_SHARE = 0.3  # of the similarity between two English passages
CATALOGUE = WEIGHTS / "catalogue.jsonl"
CENTRES = WEIGHTS / "catalogue.safetensors"
