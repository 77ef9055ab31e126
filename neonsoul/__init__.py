"""Turn an AI agent's memory into a short SOUL.md in which every statement links to its evidence.

The names in `__all__` are the public API. Everything in the submodules may change.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neonsoul.api import *  # noqa: F403
    from neonsoul.api import __all__ as __all__
else:

    def __getattr__(name: str) -> object:
        """Nothing is imported before it is needed, because every hook starts by importing this package."""
        if name == "__all__" or (not find_spec(f"neonsoul.{name}") and name in __getattr__("__all__")):
            return getattr(import_module("neonsoul.api"), name)
        raise AttributeError(f"module 'neonsoul' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__getattr__("__all__")]
