"""Further views of the same memory: recall, the user ledger, the graph and persona memory. None feeds the soul.

Those four packages don't import each other. The modules beside them do the jobs that cross them: `ingest` learns from
conversations, `forget` takes words out again, `search` answers a query, and `context` is what an agent is told.
"""
