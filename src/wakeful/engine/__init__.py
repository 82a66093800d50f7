"""Runs watches and the outbox. Sensors, hosts and channels are handed to it."""
