"""Turn an AI agent's memory into a short SOUL.md in which every statement links to its evidence.

The names in `__all__` are the public API. Everything in the submodules may change.
"""

from neonsoul.api import (
    audit,
    forget,
    ledger_brief,
    list_backups,
    read_soul_ledger,
    recall,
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
from neonsoul.memory.recall.results import Recall, Recalled
from neonsoul.render.views import Audit, Axiom, Evidence, Held, Metrics, Tension
from neonsoul.review.findings import Forgotten, Problem, Unverified, Verification
from neonsoul.review.inspect import Status, Trace
from neonsoul.review.rollback import BackupInfo, Rollback
from neonsoul.run.result import Estimate, Result
from neonsoul.sources.transcripts.turn import Reader, Turn

__all__ = [
    "Audit",
    "Axiom",
    "BackupInfo",
    "EngineError",
    "Estimate",
    "Evidence",
    "Forgotten",
    "Held",
    "Limits",
    "Metrics",
    "NeonSoulError",
    "Problem",
    "Reader",
    "Recall",
    "Recalled",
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
    "forget",
    "ledger_brief",
    "list_backups",
    "read_soul_ledger",
    "recall",
    "report",
    "rollback",
    "status",
    "synthesize",
    "trace",
    "verify",
    "write_soul_ledger",
]
