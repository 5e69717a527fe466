"""All state, in SQLite or PostgreSQL. All SQL is in this package, and is written once for both."""
