"""What the server costs over the bare CLIs. `docs/performance.md` has the method."""
