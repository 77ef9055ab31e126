"""The user ledger: a living model of one person."""
