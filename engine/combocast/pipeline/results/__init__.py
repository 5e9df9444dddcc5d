"""From the outcomes to the public tables."""
