"""JavaScript regular expressions, parsed once and handed to the engine that suits them."""

from wakeful.core.patterns.lanes import matches
from wakeful.core.patterns.pattern import Pattern, Runaway, compile_pattern

__all__ = ["Pattern", "Runaway", "compile_pattern", "matches"]
