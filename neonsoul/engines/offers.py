"""The engines that this machine has, the best first, and where each would send the memory."""

import os
import shutil
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from neonsoul.core.state import LOCAL, PROGRAM

_PROGRAMS = {
    "claude": "your Claude Code, and so to Anthropic or the provider that you gave it",
    "codex": "your Codex, and so to OpenAI or the provider that you gave it",
    "openclaw": "your OpenClaw, and so to its model's provider",
    "hermes": "your Hermes, and so to its model's provider",
}
_KEYS = {  # a model, and who gets the requests unless one of the variables after it names another server
    "ANTHROPIC_API_KEY": ("anthropic/claude-sonnet-5-5", "Anthropic", "ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
    "OPENAI_API_KEY": ("openai/gpt-6.2-sol", "OpenAI", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "GEMINI_API_KEY": ("gemini/gemini-flash-latest", "Google", "GEMINI_API_BASE"),
    "OPENROUTER_API_KEY": ("openrouter/openai/gpt-6.2-sol", "OpenRouter and OpenAI", "OPENROUTER_API_BASE"),
}
_OLLAMA_PORT, _MOST_OLLAMA_MODELS = 11434, 3


class EngineOffer(NamedTuple):
    model: str
    sends_to: str  # empty if nothing leaves the machine
    api_base: str | None = None


class _OllamaModel(msgspec.Struct):
    name: str
    size: int = 0
    remote_host: str = ""


class _OllamaModels(msgspec.Struct):
    models: list[_OllamaModel]


def find_engines() -> list[EngineOffer]:
    return [*find_programs_and_keys(), *_ollama_models(), EngineOffer(LOCAL, "")]


def find_programs_and_keys() -> list[EngineOffer]:
    """It starts no program, and looks only at whether a key is set."""
    offers = [EngineOffer(PROGRAM + name, to) for name, to in _PROGRAMS.items() if shutil.which(name)]
    for key, (model, maker, *servers) in _KEYS.items():
        if os.environ.get(key):
            other = next((f"the server in {name}" for name in servers if os.environ.get(name)), None)
            offers.append(EngineOffer(model, f"{other or maker}, with {key}"))
    return offers


def _ollama_models() -> list[EngineOffer]:
    """The largest that run on this machine. A server anywhere else is not asked."""
    named = os.environ.get("OLLAMA_BASE_URL") or os.environ.get("OLLAMA_HOST")
    if not named and not shutil.which("ollama"):
        return []
    try:
        address = urlsplit(named if named and "//" in named else f"//{named or ''}")
        if address.hostname not in (None, "localhost", "127.0.0.1", "0.0.0.0"):
            return []
        connection = HTTPConnection("127.0.0.1", port := address.port or _OLLAMA_PORT, timeout=2)
        connection.request("GET", "/api/tags")
        models = msgspec.json.decode(connection.getresponse().read(), type=_OllamaModels).models
    except (OSError, HTTPException, ValueError, msgspec.DecodeError):
        return []
    usable = [one for one in models if not one.remote_host and "embed" not in one.name and "cloud" not in one.name]
    largest = sorted(usable, key=lambda one: -one.size)[:_MOST_OLLAMA_MODELS]
    return [EngineOffer(f"ollama_chat/{one.name}", "", f"http://127.0.0.1:{port}") for one in largest]
