"""OpenCode: a plugin relays tools, events and wakes."""
