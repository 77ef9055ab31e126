"""Which engine works, and whether this machine's user has agreed to send memory to it."""

from dataclasses import dataclass

from msgspec.structs import replace

from neonsoul.core.errors import EngineError
from neonsoul.core.settings import Consent, Options
from neonsoul.core.state import AGENT, ON_THIS_MACHINE, PROGRAM


@dataclass(frozen=True)
class EngineChoice:
    name: str
    api_base: str | None
    permitted: bool  # a workspace may come from a pull request, so the engine that it records is not enough

    @property
    def is_language_model(self) -> bool:
        return self.name not in ON_THIS_MACHINE


def choose_engine(options: Options, recorded: str, consent: Consent) -> tuple[EngineChoice, Consent]:
    """With the consent as it is once this run has named its model."""
    name, models = options.model or recorded, dict(consent.models)
    if name in (*ON_THIS_MACHINE, AGENT):
        return EngineChoice(name, None, permitted=True), consent
    if options.api_base and name.startswith(PROGRAM):
        raise EngineError(f"{name} uses the server that its own settings name; leave --api-base out")
    if options.model or (options.api_base and name in models):
        models[name] = options.api_base or models.get(name, "")
    return EngineChoice(name, models.get(name) or None, name in models), replace(consent, models=models)
