"""The CLIs' way out to models and MCP servers. It adds the real keys, so a CLI holds none."""
