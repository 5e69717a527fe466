"""Executors: `codex exec-server` on a caller's machine, which runs a session's commands."""
