"""`neon-soul check`: the rules that hosts load, beside what the memory says. It changes neither."""
