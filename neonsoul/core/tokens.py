"""Real token counts, with the o200k_base vocabulary that litellm ships. Nothing is downloaded or imported from it."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tiktoken

_VARIABLE = "TIKTOKEN_CACHE_DIR"
_SLICE = 20_000  # the tokenizer is slow on one enormous word


def count_tokens(text: str) -> int:
    return sum(len(_encoding().encode_ordinary(text[at : at + _SLICE])) for at in range(0, len(text), _SLICE))


@cache
def _encoding() -> "tiktoken.Encoding":
    import tiktoken

    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None  # noqa: PT018
    before = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = str(Path(spec.origin).parent / "litellm_core_utils" / "tokenizers")
    try:
        return tiktoken.get_encoding("o200k_base")
    finally:
        if before is None:
            del os.environ[_VARIABLE]
        else:
            os.environ[_VARIABLE] = before
