"""The turn engine: each session owns a queue of turns and one live CLI."""
