"""Tells owners of their sessions' changes, by signed HTTP requests."""
