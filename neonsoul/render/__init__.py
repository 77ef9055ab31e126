"""The state as text: SOUL.md, PROVENANCE.md and the figures of a run."""
