"""Codex: hooks and its transcript tell what it does, and its app server takes wakes."""
