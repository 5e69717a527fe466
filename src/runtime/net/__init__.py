"""Outbound HTTP: the client, the addresses that it may reach, and its errors."""
