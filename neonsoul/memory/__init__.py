"""Further views of the same evidence: recall, the memory graph and the user ledger. None of it feeds the soul."""
