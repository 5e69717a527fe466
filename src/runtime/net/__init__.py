"""Outbound HTTP, and which addresses it may reach."""
