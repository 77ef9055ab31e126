"""Finding a base model's files: in the user's folder, in the hub's cache, or by one download."""

import logging
import os
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from neonsoul.core.errors import EngineError
from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, one_line

MODELS_VARIABLE = "NEON_SOUL_MODELS_DIR"
_FILES = ("config.json", "model.safetensors", "tokenizer.json")


def present(base: str) -> Path | None:
    """The model's folder, if no download is needed."""
    if named := os.environ.get(MODELS_VARIABLE):
        folder = Path(named).expanduser() / base.split("/")[1]
        if missing := _missing(folder):
            raise EngineError(f"{folder} lacks {', '.join(missing)}; copy {base} there, or unset {MODELS_VARIABLE}")
        return folder
    return _cached(base)


def model_folder(base: str, progress: Progress) -> Path:
    if folder := present(base):
        return folder
    progress(f"Downloading {base}", 0, 1)
    cause = _download(base)
    if cached := _cached(base):
        return cached
    raise EngineError(
        f"{base} could not be downloaded ({cause}); connect once, or set {MODELS_VARIABLE} to a folder that holds it"
    )


def _missing(folder: Path) -> list[str]:
    return [name for name in _FILES if not (folder / name).is_file()]


def _cached(base: str) -> Path | None:
    found = try_to_load_from_cache(base, _FILES[0])
    return Path(found).parent if isinstance(found, str) and not _missing(Path(found).parent) else None


def _download(base: str) -> str:
    """Have sentence-transformers fetch the model into the cache. Returns what to blame if it is not there after."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging as transformers_logging

    transformers_logging.disable_progress_bar()
    transformers_logging.set_verbosity_error()
    for name in ("sentence_transformers", "huggingface_hub"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        SentenceTransformer(base, device="cpu")
    except Exception as error:  # noqa: BLE001 (the hub's client raises its HTTP library's errors too)
        return clip(one_line(str(error)), 120)
    return "some of its files are missing"
