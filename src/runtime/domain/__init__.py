"""Records, events, errors, ids and settings: the values that every other package shares."""
