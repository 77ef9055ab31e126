"""The engine that asks a language model, through litellm or through files."""
