"""The state directory, and safe work on trees that an agent can change."""
