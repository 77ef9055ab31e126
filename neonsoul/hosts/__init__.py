"""Where neon-soul meets other programs: an agent's host (hooks, install, launch, MCP), git and CI."""
