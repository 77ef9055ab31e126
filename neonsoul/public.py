"""The public names, which `neonsoul` loads when the first is used."""

from neonsoul.api import (
    audit,
    consolidate,
    forget,
    ledger_brief,
    list_backups,
    read_soul_ledger,
    recall,
    remember,
    report,
    rollback,
    status,
    synthesize,
    trace,
    verify,
    write_soul_ledger,
)
from neonsoul.core.errors import EngineError, NeonSoulError, WorkspaceError
from neonsoul.core.settings import Limits
from neonsoul.memory.persona import Consolidation
from neonsoul.memory.persona.queue import Remembered
from neonsoul.memory.recall import Recall, Recalled
from neonsoul.soul.findings import Dropped, Forgotten, Problem, Unverified, Verification
from neonsoul.soul.inspect import Status, Trace
from neonsoul.soul.result import Estimate, Result
from neonsoul.soul.rollback import BackupInfo, Rollback
from neonsoul.soul.views import Audit, Axiom, Evidence, Held, Instruction, Metrics, Tension
from neonsoul.sources.turns import Reader, Turn

__all__ = [
    "Audit",
    "Axiom",
    "BackupInfo",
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
