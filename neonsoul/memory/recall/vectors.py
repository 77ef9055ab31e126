"""Embeddings without torch: the weighted mean of the word vectors that e5-small-v2 starts from.

That is a thousand times cheaper than running the encoder, and on LoCoMo does the job as well beside full-text search.
"""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from neonsoul.core.progress import Progress

Floats = NDArray[np.float32]
WIDTH = 160
_TABLE, _TOKENIZER = "words.npy", "tokenizer.json"
_FIRST_WORD = 1996  # BERT's vocabulary has signs and letters first, then words by falling frequency


class WordVectors:
    def __init__(self, folder: Path) -> None:
        self._table = np.load(folder / _TABLE, mmap_mode="r").view(np.ndarray)
        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def embed(self, terms: list[str]) -> Floats:
        """Of length one, or zeros if no word is known."""
        ids = [i for i in self._tokenizer.encode(" ".join(terms), add_special_tokens=False).ids if i >= _FIRST_WORD]
        total: Floats = self._table[ids].sum(0, dtype=np.float32)
        return total / max(float(np.linalg.norm(total)), 1e-9)


@cache
def load_vectors(folder: Path, generation: str) -> WordVectors:
    return WordVectors(folder)


def prepare_vectors(folder: Path, progress: Progress) -> None:
    """Put the table in the folder, narrowed to its main directions and with rare words weighing more."""
    from safetensors import safe_open

    from neonsoul.engines.local.models import E5, model_folder

    model = model_folder(E5, progress)
    with safe_open(model / "model.safetensors", "np") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")
    table = table - table[_FIRST_WORD:].mean(0)
    directions = np.linalg.eigh(table[_FIRST_WORD:].T @ table[_FIRST_WORD:])[1][:, -WIDTH:]
    rarity = np.log(np.maximum(np.arange(len(table)) - _FIRST_WORD + 100, 1))[:, None]
    shutil.copyfile(model / _TOKENIZER, folder / _TOKENIZER)
    np.save(folder / _TABLE, (table @ directions * rarity).astype(np.float16))
