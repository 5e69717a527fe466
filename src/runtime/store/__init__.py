"""SQLite holds all state, and all SQL is in this package."""
