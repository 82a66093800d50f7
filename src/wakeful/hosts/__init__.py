"""A folder per agent host: adapter, installer and relay."""
