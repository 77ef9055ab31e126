"""What the commands do, as functions. They read none of the variables that stand for flags.

The names in `__all__` are public, and `neonsoul` offers them as its own. The modules in `_TOPICS` serve the other
commands, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from neonsoul.api.checking import check
from neonsoul.api.memory import consolidate, ledger_brief, read_soul_ledger, recall, remember, write_soul_ledger
from neonsoul.api.soul import audit, forget, list_backups, report, rollback, status, synthesize, trace, verify
from neonsoul.core.errors import EngineError, NeonSoulError, WorkspaceError
from neonsoul.core.settings import Limits
from neonsoul.memory.persona import Consolidation
from neonsoul.memory.recall import Recall, Recalled
from neonsoul.soul.check.result import Check
from neonsoul.soul.result import (
    BackupInfo,
    Dropped,
    Estimate,
    Forgotten,
    Problem,
    Result,
    Rollback,
    Status,
    Trace,
    Unverified,
    Verification,
)
from neonsoul.soul.views import Audit, Axiom, Evidence, Held, Instruction, Metrics, Tension
from neonsoul.sources.turns import Reader, Turn

__all__ = [
    "Audit",
    "Axiom",
    "BackupInfo",
    "Check",
    "Consolidation",
    "Dropped",
    "EngineError",
    "Estimate",
    "Evidence",
    "Forgotten",
    "Held",
    "Instruction",
    "Limits",
    "Metrics",
    "NeonSoulError",
    "Problem",
    "Reader",
    "Recall",
    "Recalled",
    "Remembered",
    "Result",
    "Rollback",
    "Status",
    "Tension",
    "Trace",
    "Turn",
    "Unverified",
    "Verification",
    "WorkspaceError",
    "audit",
    "check",
    "consolidate",
    "forget",
    "ledger_brief",
    "list_backups",
    "read_soul_ledger",
    "recall",
    "remember",
    "report",
    "rollback",
    "status",
    "synthesize",
    "trace",
    "verify",
    "write_soul_ledger",
]
_TOPICS = ("first_run", "owner", "staged", "stores", "sync")

if TYPE_CHECKING:
    from neonsoul.api import first_run as first_run
    from neonsoul.api import owner as owner
    from neonsoul.api import soul as soul
    from neonsoul.api import staged as staged
    from neonsoul.api import stores as stores
    from neonsoul.api import sync as sync
    from neonsoul.memory.persona.queue import Remembered
else:

    def __getattr__(name: str) -> object:
        """These are imported when they are first used, so that `recall`, `verify` and an unchanged run stay quick."""
        if name in _TOPICS:
            return import_module(f"{__name__}.{name}")
        if name == "Remembered":
            return import_module("neonsoul.memory.persona.queue").Remembered
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
