"""From passages to SOUL.md, and all that reads or changes the stored soul. Start with `pipeline`."""
