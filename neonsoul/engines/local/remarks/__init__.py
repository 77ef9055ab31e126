"""What a user's sentences show, and how their claims bear on each other, for the ledger and persona memory."""
