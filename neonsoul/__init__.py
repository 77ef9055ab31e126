"""Turn an AI agent's memory into a short SOUL.md in which every statement links to its evidence.

The names in `__all__` are the public API. Everything in the submodules may change.
"""

from neonsoul.api import audit, list_backups, rollback, status, synthesize, trace
from neonsoul.core.errors import EngineError, NeonSoulError, WorkspaceError
from neonsoul.core.settings import Limits
from neonsoul.render.views import Audit, Axiom, Evidence, Held, Metrics, Tension
from neonsoul.review.inspect import Status, Trace
from neonsoul.review.rollback import BackupInfo, Rollback
from neonsoul.run.result import Estimate, Result

__all__ = [
    "Audit",
    "Axiom",
    "BackupInfo",
    "EngineError",
    "Estimate",
    "Evidence",
    "Held",
    "Limits",
    "Metrics",
    "NeonSoulError",
    "Result",
    "Rollback",
    "Status",
    "Tension",
    "Trace",
    "WorkspaceError",
    "audit",
    "list_backups",
    "rollback",
    "status",
    "synthesize",
    "trace",
]
