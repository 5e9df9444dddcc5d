"""The stages that only a replay has: what was known at an origin, and the rows of its table."""
