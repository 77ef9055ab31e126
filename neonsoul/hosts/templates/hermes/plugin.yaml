name: neon-soul
version: 1.0.0
description: Tells the agent what its owner has settled before, and learns from their conversations.
provides_hooks:
  - pre_llm_call
  - on_session_finalize
