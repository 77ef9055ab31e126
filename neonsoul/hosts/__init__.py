"""Where neon-soul meets an agent's host: hooks, launchers, installation, skills and MCP."""
