"""Observe the world: a file per kind of watch."""
