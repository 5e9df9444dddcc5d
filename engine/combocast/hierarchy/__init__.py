"""The arithmetic of hierarchies: levels, reconciliation and overrides."""
