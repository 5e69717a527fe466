"""Starts processes for agents, confines them, and ends all that they started."""
