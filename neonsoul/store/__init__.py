"""Everything on disk: atomic writes, the lock, the state, backups and caches."""
