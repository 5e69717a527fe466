"""The Agents API as a client of the engine: sessions, and the saved agents that they start from."""
