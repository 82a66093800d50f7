"""One attempt to one service."""
