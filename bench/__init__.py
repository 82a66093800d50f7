"""Measures Wakeful beside its peers. `docs/performance.md` has the figures and the methods."""
