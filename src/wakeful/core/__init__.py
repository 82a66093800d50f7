"""Watches, triggers, budgets, settings and texts, as plain data and pure functions."""
