"""Wires the daemon together and serves its routes."""
