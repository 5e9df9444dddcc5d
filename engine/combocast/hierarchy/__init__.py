"""The arithmetic of hierarchies: levels, reconciliation, overrides and fiscal totals."""
