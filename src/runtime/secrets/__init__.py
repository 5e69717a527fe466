"""Secrets: sealed at rest, kept in vaults, and masked in text."""
