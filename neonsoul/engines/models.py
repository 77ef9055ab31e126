"""The models of the local engine: the base encoders on the hub, and the trained weights that ship with the package."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

import huggingface_hub

from neonsoul.core.errors import EngineError
from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, one_line

WEIGHTS = Path(__file__).with_name("local") / "weights"
MODELS_VARIABLE = "NEON_SOUL_MODELS_DIR"
BASE_FILES = ("config.json", "model.safetensors", "tokenizer.json")
E5 = "intfloat/e5-small-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class TrainedModel(NamedTuple):
    name: str
    base: str

    @property
    def weights(self) -> Path:
        return WEIGHTS / f"{self.name}.safetensors"


READER = TrainedModel("reader", E5)  # labels English text, and gives a rough value vector
VALUES = TrainedModel("values", MPNET)  # gives the main value vector of an English signal
MULTILINGUAL = TrainedModel("multilingual", MINILM)  # does both jobs for Chinese
RULES = TrainedModel("rules", MINILM)  # reads instructions in every language
REMARKS = TrainedModel("remarks", MINILM)  # reads a user's sentence with what stands around it, in every language
CLAIMS = TrainedModel("claims", MINILM)  # compares two things that a user has said


def model_folder(base: str, progress: Progress) -> Path:
    """The folder of a base model, which is downloaded if this machine lacks it."""
    if folder := existing_folder(base):
        return folder
    progress(f"Downloading {base}", 0, 1)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():
            paths = [huggingface_hub.hf_hub_download(base, name) for name in BASE_FILES]
    except Exception as error:  # noqa: BLE001 (the hub's client raises its HTTP library's errors too)
        remedy = f"connect once, or set {MODELS_VARIABLE} to a folder that holds it"
        raise EngineError(f"{base} could not be downloaded ({clip(one_line(str(error)), 120)}); {remedy}") from None
    return Path(paths[0]).parent


def existing_folder(base: str) -> Path | None:
    """The folder of a base model under the user's own folder or in the hub's cache. It uses no network."""
    if root := os.environ.get(MODELS_VARIABLE):
        folder = Path(root).expanduser() / base.split("/")[1]
        if missing := _missing_files(folder):
            raise EngineError(f"{folder} lacks {', '.join(missing)}; copy {base} there, or unset {MODELS_VARIABLE}")
        return folder
    config = huggingface_hub.try_to_load_from_cache(base, BASE_FILES[0])
    return Path(config).parent if isinstance(config, str) and not _missing_files(Path(config).parent) else None


def _missing_files(folder: Path) -> list[str]:
    return [name for name in BASE_FILES if not (folder / name).is_file()]
