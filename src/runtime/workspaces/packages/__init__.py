"""Installs `packages` into layers that environments share."""
