"""The engine that asks a language model, through litellm, the user's own agent program, or files."""
