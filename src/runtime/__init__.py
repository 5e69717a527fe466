"""Sessions, turns and all that they stand on. Nothing here knows the HTTP API."""
