"""The HTTP proxy that is a sandbox's only way out."""
