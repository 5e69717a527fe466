"""Limits on the memory, processes and disk of each sandbox, kept by watching it."""
